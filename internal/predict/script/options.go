package script

import (
	"fmt"
	"strconv"
	"strings"

	"landfall/internal/predict/dryrun"
)

func (sh *shell) setUmask(args []string) {
	_, args = leadingFlags(args)
	if len(args) == 0 {
		sh.print(fmt.Sprintf("%04o\n", sh.umask))
	} else if mask, err := strconv.ParseUint(args[0], 8, 32); err == nil {
		sh.umask = uint32(mask) & 0o777
	} else if allowed, ok := dryrun.ApplyMode(args[0], 0o777&^sh.umask, true); ok {
		sh.umask = 0o777 &^ allowed
	} else {
		sh.umask = 0 // the guess that predicts the fewest denials
	}
}

func (sh *shell) setOptions(args []string) {
	for len(args) > 0 {
		flag := args[0]
		if flag == "--" || flag == "-" {
			sh.args = args[1:]
			return
		}
		if flag == "" || flag[0] != '-' && flag[0] != '+' {
			sh.args = args
			return
		}
		args = sh.setFlags(flag, args[1:])
	}
}

// setFlags applies one word of options, such as -euo, and returns the words that it did not take.
func (sh *shell) setFlags(flag string, rest []string) []string {
	for _, letter := range flag[1:] {
		name := string(letter)
		if (letter == 'o' || letter == 'O') && len(rest) > 0 {
			name, rest = rest[0], rest[1:]
		}
		sh.setOption(name, flag[0] == '-')
	}
	return rest
}

func (sh *shell) setOption(name string, on bool) {
	switch o := &sh.options; name {
	case "e", "errexit":
		o.errexit = on
	case "a", "allexport":
		o.allexport = on
	case "f", "noglob":
		o.noglob = on
	case "pipefail":
		o.pipefail = on
	case "nullglob":
		o.nullglob = on
	case "dotglob":
		o.dotglob = on
	case "nocasematch":
		o.nocasematch = on
	case "posix":
		o.posix = on
	case "inherit_errexit":
		o.inheritErrexit = on
	}
}

func (sh *shell) shopt(args []string) {
	flags, names := leadingFlags(args)
	if !strings.ContainsAny(flags, "su") {
		sh.status = sh.unknownHere()
		return
	}
	for _, name := range names {
		sh.setOption(name, strings.Contains(flags, "s"))
	}
}
