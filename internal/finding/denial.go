package finding

// Denial is a call that the kernel, or a program, refuses.
type Denial struct {
	Path string
}
