package programs

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"landfall/internal/image"
	"landfall/internal/predict/dryrun"
)

// A definition describes a server or tool: where its settings come from, and
// what it needs of the kernel, given those. Lists of words are separated by spaces.
type definition struct {
	names string
	// launcher lists the interpreters of a program that is usually a script, which is not to be followed.
	launcher string
	// actsByName says that it is another program when it is called through a link with another name.
	actsByName bool
	// stepsDownWhole says that no process of it keeps the user that it started as, as nginx's master does.
	stepsDownWhole bool
	// verbs, if set, are the subcommands that the needs are those of.
	verbs string
	// idle are the arguments with which it only prints something.
	idle string
	// help prints what --help does, for a program whose scripts read their settings from that.
	help func(*instance)

	// The sources of settings, from the weakest to the strongest.
	defaults    table  // "a|b" is the first path that exists; values may refer to other settings
	syntax      syntax // of the file that the setting "config" names
	environment table  // variable → setting
	options     table  // option → setting; "setting=value" for one that takes no value
	longOptions bool   // any other --name=value or --name value is a setting too
	operand     string // the setting that the first operand is
	// ownArguments leaves the arguments to adjust.
	ownArguments bool

	// adjust does what the tables cannot say, once all settings are read.
	adjust func(*instance)
	// needs are in the order in which the program makes the calls.
	needs []need
	// then starts what a supervisor is there for, once its own needs are met.
	then func(*instance) status
}

// The usual launchers.
const (
	byShell  = "sh bash"
	byPython = byShell + " python platform-python"
	byNode   = byShell + " node nodejs"
)

type table = map[string]string

// settings holds every value of each setting, in order. Names are in lower case.
type settings map[string][]string

func (s settings) add(name string, values ...string) {
	name = strings.ToLower(name)
	s[name] = append(s[name], values...)
}

// An instance is one run of a defined program.
type instance struct {
	*process
	*definition
	given settings // by options and the environment
	file  settings
	verb  string
	// genuine is false for a file that has the program's name but is not its build, whose defaults may be any.
	genuine bool
	// incomplete says that part of the configuration could not be read.
	incomplete bool
	// unreadValues are those of the options that the tables do not name.
	unreadValues []string
	failure      status // to read the configuration
}

func (d definition) run(p *process) status {
	in := &instance{process: p, definition: &d, given: settings{}, file: settings{}}
	in.genuine = p.Program.Format == image.ELF || d.launchedBy(p.Program.Interpreter)
	if d.actsByName && !among(withoutVersion(p.Name()), d.names) {
		return p.Opaque()
	}
	in.readArguments()
	in.mindUnread()
	idle := slices.ContainsFunc(p.Args[1:], func(arg string) bool { return among(arg, d.idle+" --help --version") })
	if idle && len(p.Args) == 3 && slices.Contains(p.Args[1:], p.Name()) {
		return dryrun.Failure // an entry script asks whether its first argument is a subcommand
	}
	if idle && d.help == nil {
		return answers(p)
	}
	if d.verbs != "" && !among(in.verb, d.verbs) {
		p.Familiar = true
		return p.Opaque()
	}
	started := *p
	for _, file := range in.all("config") {
		if d.syntax != nil {
			in.readConfig(file)
		}
	}
	if d.adjust != nil {
		d.adjust(in)
	}
	started.Familiar = in.genuine
	if idle {
		d.help(in)
		return dryrun.Success
	}
	result := in.failure
	for i := 0; i < len(in.needs) && !result.Failed(); i++ {
		result = in.needs[i].meet(in)
	}
	in.announce(started.UID(), result)
	if result.Failed() {
		return result
	}
	if in.incomplete && in.genuine {
		p.PassOver("part of " + p.Name() + "'s configuration")
	}
	if d.then != nil && in.genuine {
		return d.then(in)
	}
	p.Listens = p.Listens && !in.incomplete
	if !in.genuine || d.verbs != "" {
		return started.Opaque()
	}
	p.Wait()
	p.Print(dryrun.Unknown + "\n")
	started.Modelled = true
	return status{Opaque: &started}
}

func (d definition) launchedBy(interpreter []string) bool {
	return slices.ContainsFunc(strings.Fields(strings.Join(interpreter, " ")), func(word string) bool {
		return among(withoutVersion(path.Base(word)), d.launcher)
	})
}

func (in *instance) readArguments() {
	for variable, name := range in.environment {
		if value := in.Getenv(variable); value != "" && (dryrun.Known(value) || in.Env[variable] != "" || in.defaults[name] != "") {
			in.given.add(name, value)
		}
	}
	fromEnvironment := maps.Clone(in.given)
	clear(in.given)
	for args := in.Args[1:]; len(args) > 0 && !in.ownArguments; {
		args = in.readArgument(args[0], args[1:])
	}
	for name, values := range fromEnvironment {
		if len(in.given[name]) == 0 {
			in.given[name] = values
		}
	}
}

// readArgument takes one argument and any value that follows it, and returns the rest.
func (in *instance) readArgument(arg string, rest []string) []string {
	if !strings.HasPrefix(arg, "-") {
		in.incomplete = in.incomplete || arg == dryrun.Unknown
		if in.verb == "" {
			in.verb = arg
			if in.operand != "" {
				in.given.add(in.operand, arg)
			}
		}
		return rest
	}
	flag, value, attached := strings.Cut(arg, "=")
	name, known := in.options[flag]
	if short, ok := in.options[arg[:min(2, len(arg))]]; !known && ok && !strings.Contains(short, "=") {
		name, value, known, attached = short, arg[2:], true, true
	}
	if _, hasDefault := in.defaults[strings.TrimLeft(flag, "-")]; !known && !hasDefault {
		in.incomplete = in.incomplete || !dryrun.Known(flag)
		if attached {
			in.unreadValues = append(in.unreadValues, value)
		} else if len(rest) > 0 && in.operand == "" {
			in.unreadValues = append(in.unreadValues, rest[0])
		}
	}
	if !known && in.longOptions && strings.HasPrefix(flag, "--") {
		name, known = flag[2:], true
		if !attached && (len(rest) == 0 || strings.HasPrefix(rest[0], "-")) {
			name += "=yes"
		}
	}
	if !known {
		return rest
	}
	if setting, fixed, isSwitch := strings.Cut(name, "="); isSwitch {
		name, value = setting, fixed
	} else if !attached && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
	}
	in.given.add(name, value)
	return rest
}

// all returns every value of a setting from the strongest source that has any. A name may hold a *.
func (in *instance) all(name string) []string {
	for _, source := range []settings{in.given, in.file} {
		values := source[name]
		if strings.Contains(name, "*") {
			for _, key := range slices.Sorted(maps.Keys(source)) {
				if matched, _ := path.Match(name, key); matched {
					values = append(values, source[key]...)
				}
			}
		}
		if len(values) > 0 {
			return values
		}
	}
	switch fallback, has := in.defaults[name]; {
	case !has || !in.genuine && name != "config":
		return nil
	case in.incomplete && name != "config":
		return []string{dryrun.Unknown}
	default:
		return []string{in.choose(fallback)}
	}
}

func (in *instance) get(name string) string { return last(in.all(name)) }

// choose returns the first alternative that exists or is in a folder of its own that does, or else the last.
func (in *instance) choose(alternatives string) string {
	choices := strings.Split(alternatives, "|")
	for _, choice := range choices[:len(choices)-1] {
		choice = in.expand(choice)
		if in.Exists(choice) || path.Ext(choice) != "" && !strings.HasPrefix(choice, "/etc") && in.Exists(path.Dir(choice)) {
			return choice
		}
	}
	return in.expand(last(choices))
}

// expand fills in ${setting} and ${VARIABLE}. It returns "" if any of them is empty.
func (in *instance) expand(template string) string {
	complete := true
	text := os.Expand(template, func(name string) string {
		value := in.Getenv(name)
		if name == strings.ToLower(name) {
			value = in.get(name)
		}
		complete = complete && value != ""
		return value
	})
	if !complete {
		return ""
	}
	return text
}

// knows reports whether an option sets a setting.
func (d definition) knows(setting string) bool {
	return slices.Contains(slices.Collect(maps.Values(d.options)), setting)
}

// enabled reports whether a setting is known to be on.
func (in *instance) enabled(name string) bool {
	value := strings.ToLower(in.get(name))
	return value != "" && dryrun.Known(value) && !among(value, "no off false 0 none")
}

// set overrides a setting.
func (in *instance) set(name string, values ...string) { in.given[name] = values }

// resolve makes the relative paths in some settings start from a folder.
func (in *instance) resolve(folder, names string) {
	for name := range strings.FieldsSeq(names) {
		values := slices.Clone(in.all(name))
		for i, value := range values {
			if value != "" && !path.IsAbs(value) && dryrun.Known(value) {
				values[i] = path.Join(folder, value)
			}
		}
		in.set(name, values...)
	}
}

// drop blanks the values of a setting that are not what its needs are about.
func (in *instance) drop(name string, unwanted func(string) bool) {
	in.set(name, append(slices.DeleteFunc(slices.Clone(in.all(name)), unwanted), "")...)
}
