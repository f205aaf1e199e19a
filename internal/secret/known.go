package secret

// HasDecrypted reports whether a text holds a value that the Reader has decrypted, and that is long enough to be told from others.
func (r *Reader) HasDecrypted(text string) bool { return r.redactor.Redact(text) != text }
