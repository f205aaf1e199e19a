package programs

import (
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

func redis() definition {
	return definition{
		names: "redis-server valkey-server keydb-server redis-sentinel valkey-sentinel", idle: "-v -h --test-memory --check-system",
		actsByName: true, ownArguments: true, syntax: directives("include"),
		defaults: table{"port": "6379", "dir": ".", "save": "3600"},
		adjust:   adjustRedis,
		needs: []need{
			writes("${logfile}").says("Can't open the log file: {error}"),
			writes("${sentinel file}").says("Sentinel config file {path} is not writable: {error}. Exiting..."),
			reads("${tls-key-file}").says("Failed to load private key: {path}: {error}"),
			binds("${port}").says("Could not create server TCP listening socket *:{port}: bind: {error}"),
			creates("${unixsocket}").says("Failed opening Unix socket: bind: {error}"),
			writesIn("${dir}").when("appendonly").says("Can't open or create append-only dir appendonlydir: {error}"),
			writesIn("${dir}").when("save").limps().says("Failed opening the temp RDB file (in server root dir {path}) for saving: {error}"),
		},
	}
}

// adjustRedis reads the arguments as Redis does: as lines that follow those of its file.
func adjustRedis(in *instance) {
	args, file := in.Args[1:], ""
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		file, args = args[0], args[1:]
		in.set("config", file)
		in.readConfig(file)
	}
	var text strings.Builder
	for _, arg := range args {
		name, isOption := strings.CutPrefix(arg, "--")
		in.incomplete = in.incomplete || arg == "-" || arg == dryrun.Unknown
		if isOption {
			text.WriteString("\n" + name)
		} else {
			text.WriteString(` "` + arg + `"`)
		}
	}
	in.syntax(in, in.Abs("."), text.String())
	if strings.HasSuffix(in.Name(), "sentinel") || slices.Contains(args, "--sentinel") {
		in.defaults = table{"port": "26379"}
		in.set("sentinel file", file)
	}
	in.resolve(in.get("dir"), "logfile pidfile")
}
