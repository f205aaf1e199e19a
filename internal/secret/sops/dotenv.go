package sops

import (
	"bytes"
	"strings"

	"landfall/internal/manifest"
)

func parseDotenv(source *manifest.Source, text []byte) (*item, error) {
	document := &item{kind: mapItem, at: source.At(1, 1)}
	number := 0
	for line := range strings.SplitSeq(string(text), "\n") {
		number++
		if strings.Contains(line, Marker) || strings.HasPrefix(line, dotenvPrefix) {
			line = strings.TrimRight(line, " \t\r") // these count only in a plain value
		}
		key, value, isPair := strings.Cut(line, "=")
		switch at := source.At(number, 1); {
		case strings.TrimSpace(line) == "":
		case line[0] == '#':
			document.add(&item{kind: commentItem, value: line[1:], at: at})
		case isPair:
			document.add(&item{key: key, value: strings.ReplaceAll(value, `\n`, "\n"), at: at})
		default:
			return nil, manifest.Errorf(at, "the line is neither NAME=value nor a comment").
				WithHint(`keep each value on one line, with \n for a line break`)
		}
	}
	return document, nil
}

func emitDotenv(document *item) []byte {
	var out bytes.Buffer
	for _, child := range document.children {
		if child.kind == commentItem {
			out.WriteString("#" + child.text() + "\n")
		} else {
			out.WriteString(child.key + "=" + strings.ReplaceAll(flatText(child), "\n", `\n`) + "\n")
		}
	}
	return out.Bytes()
}
