package sops

import (
	"bytes"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"landfall/internal/manifest"
)

// Format is how a file's data is written.
type Format string

// The formats. A Binary file is stored as JSON with one value.
const (
	YAML   Format = "yaml"
	JSON   Format = "json"
	Dotenv Format = "dotenv"
	INI    Format = "ini"
	Binary Format = "binary"
)

// Layout is the indentation of a written file. The zero value is sops's own.
type Layout struct {
	YAML         int     // spaces
	JSON, Binary *string // one level of indentation
}

// FormatOf returns the format that sops gives a path: by its ending alone.
func FormatOf(path string) Format {
	switch filepath.Ext(path) {
	case ".yaml", ".yml":
		return YAML
	case ".json":
		return JSON
	case ".env":
		return Dotenv
	case ".ini":
		return INI
	default:
		return Binary
	}
}

// storedFormat tells how an encrypted text is written, and whether the name or the text's start
// leaves no doubt of it. The text counts for more than the name, since encrypted files get renamed.
func storedFormat(path string, text []byte) (format Format, sure bool) {
	named := FormatOf(path)
	start, isObject := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	if isObject && named != YAML && named != JSON {
		if bytes.HasPrefix(bytes.TrimSpace(start), []byte(`"data":`)) {
			return Binary, true
		}
		return JSON, FormatOf(strings.TrimSuffix(path, filepath.Ext(path))) == JSON
	}
	switch {
	case bytes.Contains(text, []byte("\nsops:")):
		format = YAML
	case bytes.Contains(text, []byte("\nsops_mac=")):
		format = Dotenv
	case bytes.Contains(text, []byte("\n[sops]")):
		format = INI
	case named != Binary:
		format = named
	default: // as in secret.yaml.enc
		format = FormatOf(strings.TrimSuffix(path, filepath.Ext(path)))
		return format, format != Binary
	}
	return format, named != Binary
}

// cleanText undoes what editors and git do to a text file: a byte-order mark, UTF-16 and CRLF.
func cleanText(data []byte) (text []byte, crlf bool) {
	if len(data) > 0 && data[0] >= 0xEF {
		if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
			data = decoded
		}
	}
	// A lone CR among LF lines is part of a value.
	lines := bytes.Count(data, []byte("\r\n"))
	if lines == 0 || lines != bytes.Count(data, []byte("\n")) {
		return data, false
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), true
}

// BinaryContent returns data as the one value of a Binary file.
func BinaryContent(source *manifest.Source, data []byte) *Content {
	value := &item{key: "data", value: string(data), at: source.At(0, 0)}
	return &Content{format: Binary, documents: []*item{{kind: mapItem, children: []*item{value}, at: value.at}}}
}

// ParsePlain reads a plaintext. Positions name the source, whose own text need not be data.
func ParsePlain(source *manifest.Source, data []byte, format Format) (*Content, error) {
	if format == Binary {
		return BinaryContent(source, data), nil
	}
	text, _ := cleanText(data)
	content, err := parseText(source, text, format)
	if err == nil && len(content.documents) == 0 {
		return nil, manifest.Errorf(source.At(0, 0), "there is no document to encrypt").WithHint("add at least one key and value")
	}
	return content, err
}

func parseText(source *manifest.Source, text []byte, format Format) (*Content, error) {
	content := &Content{format: format, documents: make([]*item, 1)}
	var err error
	switch format {
	case YAML:
		content.documents, err = parseYAML(source, text)
	case Dotenv:
		content.documents[0], err = parseDotenv(source, text)
	case INI:
		content.documents[0], err = parseINI(source, text)
	default:
		content.documents[0], err = parseJSON(source, text)
	}
	if err != nil {
		return nil, err
	}
	return content, nil
}

// Format returns the format in which the content was read.
func (c *Content) Format() Format { return c.format }

// Bytes returns the content as `sops decrypt` prints it.
func (c *Content) Bytes(layout Layout) ([]byte, error) {
	if c.format == Binary {
		return []byte(c.documents[0].get("data").text()), nil
	}
	return emit(c.format, c.documents, layout)
}

func emit(format Format, documents []*item, layout Layout) ([]byte, error) {
	switch format {
	case YAML:
		return emitYAML(documents, layout.YAML)
	case Dotenv:
		return emitDotenv(documents[0]), nil
	case INI:
		return emitINI(documents[0])
	case JSON:
		return emitJSON(documents[0], layout.JSON)
	default:
		return emitJSON(documents[0], layout.Binary)
	}
}
