package dryrun

import (
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
)

// ApplyMode applies a mode as chmod(1) takes it, such as 750 or g+rwX,o=. It reports false for other text.
func ApplyMode(text string, mode uint32, folder bool) (uint32, bool) {
	if octal, err := strconv.ParseUint(text, 8, 12); err == nil {
		return uint32(octal), true
	}
	for clause := range strings.SplitSeq(text, ",") {
		actions := strings.TrimLeft(clause, "ugoa")
		whom, free := affected(clause[:len(clause)-len(actions)])
		if actions == "" {
			return 0, false
		}
		for actions != "" {
			operator, rest := actions[0], strings.TrimLeft(actions[1:], "rwxXstugo")
			bits := permissions(actions[1:len(actions)-len(rest)], mode, folder) & whom & free
			actions = rest
			switch operator {
			case '+':
				mode |= bits
			case '-':
				mode &^= bits
			case '=':
				mode = mode&^(whom&0o777) | bits
			default:
				return 0, false
			}
		}
	}
	return mode, true
}

// affected returns the bits of the named classes. With none named, the usual umask holds some back.
func affected(classes string) (whom, free uint32) {
	if classes == "" {
		return 0o7777, 0o7755
	}
	for _, class := range classes {
		whom |= map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777}[class]
	}
	return whom, 0o7777
}

func permissions(letters string, mode uint32, folder bool) (bits uint32) {
	for _, letter := range letters {
		switch letter {
		case 'r':
			bits |= 0o444
		case 'w':
			bits |= 0o222
		case 'x', 'X':
			if letter == 'x' || folder || mode&0o111 != 0 {
				bits |= 0o111
			}
		case 's':
			bits |= kernel.ModeSetUID | kernel.ModeSetGID
		case 't':
			bits |= kernel.ModeSticky
		default: // a copy of u, g or o
			bits |= (mode >> (3 * strings.IndexRune("ogu", letter)) & 0o7) * 0o111
		}
	}
	return bits
}
