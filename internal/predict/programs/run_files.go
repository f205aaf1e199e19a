package programs

import (
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

// announce notes the files by which a script tells that the server is up: its pid file and its sockets.
func (in *instance) announce(uid int64, started status) {
	var pidFiles []string
	if slices.ContainsFunc(started.Causes, func(d *dryrun.Denial) bool { return d.Effect == dryrun.Limps }) {
		started = dryrun.Success
	}
	names := slices.Concat(slices.Collect(maps.Keys(in.given)), slices.Collect(maps.Keys(in.file)), slices.Collect(maps.Keys(in.defaults)))
	for _, name := range names {
		if !strings.Contains(name, "pid") && !strings.Contains(name, "socket") {
			continue
		}
		for _, file := range in.all(name) {
			if info, _ := in.Stat(file); path.IsAbs(file) && !info.IsDir() {
				in.KeepsWhileRunning(file, started)
				if strings.Contains(name, "pid") {
					pidFiles = append(pidFiles, file)
				}
			}
		}
	}
	if in.stepsDownWhole {
		uid = in.UID()
	}
	if !started.Failed() {
		in.Serves(uid, pidFiles)
	}
	// An option that is not known may name such a file too.
	for _, file := range in.unreadValues {
		if path.IsAbs(file) && !started.Failed() && !in.Exists(file) {
			in.KeepsWhileRunning(file, started)
		}
	}
}

// mindUnread has the built-in defaults count for nothing if an option that is not
// understood names a configuration file or a folder, which may change any of them.
func (in *instance) mindUnread() {
	for _, value := range in.unreadValues {
		info, exists := in.Stat(value)
		isConfig := among(path.Ext(value), ".conf .cfg .cnf .config .ini .json .properties .toml .yaml .yml")
		if isConfig && !in.TestFile('e', value).Failed() || exists && path.IsAbs(value) && info.IsDir() && !in.longOptions {
			in.incomplete = true
		}
	}
}
