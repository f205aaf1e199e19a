package programs

import (
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

func supervisord() definition {
	return definition{
		names: "supervisord", launcher: byPython, idle: "-v -h",
		options:  table{"-c": "config", "--configuration": "config", "-l": "supervisord.logfile", "-j": "supervisord.pidfile", "-u": "supervisord.user"},
		syntax:   supervisordSyntax,
		defaults: table{"config": "/etc/supervisord.conf|/etc/supervisor/supervisord.conf", "supervisord.logfile": "supervisord.log"},
		needs: []need{
			does("${supervisord.user}", stepDownUnlessThere).says("Error: Can't drop privilege as nonroot user"),
			writes("${supervisord.logfile}").says(pythonError),
			creates("${unix_http_server.file}").says("Error: Cannot open an HTTP server: socket.error reported errno.EACCES (13)"),
		},
		then: startSupervised,
	}
}

// supervisordSyntax reads each line of an INI file whole, as the setting "section.name".
func supervisordSyntax(in *instance, file, text string) {
	section, key := "", ""
	for line := range strings.Lines(text) {
		continued := line[0] == ' ' || line[0] == '\t'
		line = strings.TrimSpace(line[:len(line)-len(last(in.Regexp(`(?s)(?:^|\s)[;#].*`).FindStringSubmatch(line)))])
		line = in.Regexp(`%\(\w+\)\w`).ReplaceAllStringFunc(line, func(reference string) string {
			name := reference[2 : len(reference)-2]
			if variable, found := strings.CutPrefix(name, "ENV_"); found {
				return in.Getenv(variable)
			} else if name == "here" {
				return path.Dir(file)
			}
			return dryrun.Unknown
		})
		switch end := strings.IndexAny(line, "=:"); {
		case line == "":
		case continued && key != "":
			in.file.add(key, last(in.file[key])+" "+line)
			in.SpendText(len(last(in.file[key])))
		case line[0] == '[':
			section, key = strings.Trim(line, "[]"), ""
		case end > 0:
			key = strings.ToLower(section + "." + strings.TrimSpace(line[:end]))
			in.file.add(key, strings.TrimSpace(line[end+1:]))
		}
	}
	patterns := in.get("include.files")
	delete(in.file, "include.files")
	for pattern := range strings.FieldsSeq(patterns) {
		in.include(file, pattern)
	}
}

func startSupervised(in *instance) status {
	var services []service
	for _, key := range slices.Sorted(maps.Keys(in.file)) {
		section, isCommand := strings.CutSuffix(key, ".command")
		name, isProgram := strings.CutPrefix(section, "program:")
		if isCommand && isProgram && (in.get(section+".autostart") == "" || in.enabled(section+".autostart")) {
			services = append(services, service{name, func() status { return startProgram(in, section) }})
		}
	}
	return supervise(in.process, services)
}

func startProgram(in *instance, section string) status {
	fork, child := *in.process, *in
	child.process = &fork
	for _, pair := range in.Regexp(`\w+=(?:"[^"]*"|'[^']*'|[^,]*)`).FindAllString(in.get("supervisord.environment") + "," + in.get(section+".environment")) {
		name, value, _ := strings.Cut(pair, "=")
		fork.Setenv(name, strings.Trim(value, `"' `))
	}
	if folder := in.get(section + ".directory"); folder != "" {
		fork.Task.Dir = fork.Abs(folder)
	}
	if user := in.get(section + ".user"); user != "" {
		if _, known := fork.UserID(user); !known {
			return unfollowed(&fork)
		}
		fork.Wording = dryrun.Wording{Symptom: "supervisor: couldn't setuid to " + user}
		if switched := stepDownUnlessThere(&child, user); switched.Failed() {
			return switched
		}
	}
	return fork.Start(words(in.get(section + ".command"))...)
}
