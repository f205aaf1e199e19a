package programs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

func webServers() []definition {
	return []definition{
		nginx(),
		apache(),
		{
			names: "haproxy", idle: "-v -vv -c",
			options: table{"-f": "config", "-p": "pidfile"},
			syntax:  haproxySyntax,
			needs: []need{
				reads("@crt").says("[ALERT] unable to load certificate from file '{path}': {error}"),
				binds("@bind").says("[ALERT] cannot bind socket ({error}) for [0.0.0.0:{port}]"),
				creates("@socket").says("[ALERT] cannot bind UNIX socket ({error})"),
				creates("${pidfile}").says("[ALERT] Cannot create pidfile in {path}"),
				chroots("chroot").says("[ALERT] Cannot chroot"),
				becomesLoosely("${user}").says("[ALERT] Cannot set gid or uid"),
			},
		},
		{
			names: "lighttpd", idle: "-v -V -t -tt -p",
			options: table{"-f": "config"}, syntax: directives("include"),
			defaults: table{"server.port": "80"},
			adjust:   func(in *instance) { in.set("group", in.get("server.groupname")) },
			needs: []need{
				writes("${server.pid-file}").says("opening pid-file failed: {path}: {error}"),
				binds("${server.port}").says("can't bind to socket: 0.0.0.0:{port}: {error}"),
				becomes("${server.username}").asRoot(),
				writes("${server.errorlog}").says("opening errorlog '{path}' failed: {error}"),
			},
		},
		{
			names:   "envoy",
			options: table{"-c": "config", "--config-path": "config", "--log-path": "log"}, syntax: yamlTree,
			needs: []need{
				writes("${log}").unconfirmed(),
				binds("@static_resources.listeners.address.socket_address.port_value").says("cannot bind '0.0.0.0:{port}': {error}"),
				binds("${admin.address.socket_address.port_value}").says("cannot bind '0.0.0.0:{port}': {error}"),
			},
		},
		{
			names: "traefik", idle: "version healthcheck", longOptions: true,
			options: table{"--configFile": "config", "--configfile": "config"}, syntax: yamlTree,
			defaults: table{"config": "/etc/traefik/traefik.yaml|/etc/traefik/traefik.yml"},
			needs: []need{
				binds("@entrypoints.*.address").says("error while building entryPoint: listen tcp :{port}: bind: permission denied"),
				does("@certificatesresolvers.*.acme.storage", privateStore).limps().says("unable to get ACME account: open {path}: {error}"),
				private("@certificatesresolvers.*.acme.storage", 0o077).limps().says("permissions for {path} are too open, please use 600"),
			},
		},
		{
			names: "varnishd", idle: "-V -C",
			options:  table{"-a": "address", "-n": "folder", "-f": "vcl", "-P": "pid"},
			defaults: table{"address": ":80", "folder": "/var/lib/varnish/varnishd"},
			adjust:   func(in *instance) { in.resolve("/var/lib/varnish", "folder") },
			needs: []need{
				binds("@address").says("Error: Could not get socket :{port}: {error}"),
				reads("${vcl}"),
				keeps("${folder}").says("Error: Cannot create working directory ({path}): {error}"),
				writes("${pid}"),
			},
		},
		{
			names: "squid", idle: "-v -k -z",
			options: table{"-f": "config"}, syntax: directives("include"),
			defaults: table{"config": "/etc/squid/squid.conf", "pid_filename": "/run/squid.pid", "cache_effective_user": "proxy"},
			needs: []need{
				writes("${pid_filename}").when("pid_filename").says("FATAL: failed to open {path}: {error}"),
				binds("@http_port").says("FATAL: Unable to open HTTP Socket"),
				takesUID("${cache_effective_user}").says("FATAL: setresuid: {error}"),
			},
		},
		{
			names: "tinyproxy", idle: "-v -h",
			options: table{"-c": "config"}, syntax: directives(""),
			defaults: table{"config": "/etc/tinyproxy/tinyproxy.conf"},
			needs: []need{
				binds("${port}").says("tinyproxy: Could not create listening sockets."),
				writes("${pidfile}").says("tinyproxy: Could not create file {path}: {error}"),
				becomes("${user}").asRoot().says("tinyproxy: Unable to change to group or user."),
			},
		},
		{
			names: "php-fpm", idle: "-v -t -tt -i -m",
			options: table{"-y": "config", "--fpm-config": "config", "-g": "pid"}, syntax: phpSyntax,
			adjust: adjustPHP,
			needs: []need{
				writes("@error_log").says("ERROR: failed to open error_log ({path}): {error}"),
				binds("${listen}").says("ERROR: unable to bind listening socket: {error}"),
				creates("@socket").says("ERROR: unable to bind listening socket: {error}"),
				writes("@pid").says("ERROR: Unable to create the PID file ({path}).: {error}"),
				becomes("${user}").asRoot().limps().says("ERROR: [pool www] failed to setgid: {error}"),
			},
		},
	}
}

// phpSyntax allows for includes that start at the prefix, the folder above the file's own.
func phpSyntax(in *instance, file, text string) {
	sections("", "include")(in, file, strings.ReplaceAll(text, "include=etc/", "include="))
}

func adjustPHP(in *instance) {
	if version := strings.TrimPrefix(path.Base(in.Program.Path), "php-fpm"); in.get("config") == "" {
		in.readConfig(in.choose("/etc/php/" + version + "/fpm/php-fpm.conf|/usr/local/etc/php-fpm.conf"))
	}
	in.set("socket", in.get("listen"))
	for _, setting := range []string{"error_log", "pid", "socket"} {
		in.set(setting, in.get(setting)) // a later file overrides an earlier one
		in.drop(setting, isRelative)
	}
}

func isRelative(name string) bool { return !path.IsAbs(name) }

// privateStore makes a file that only its owner can read.
func privateStore(in *instance, file string) status {
	in.Task.Umask |= 0o077
	_, opened := in.Create(file, true)
	return opened
}

func haproxySyntax(in *instance, _, text string) {
	for line := range strings.Lines(text) {
		parts := words(os.Expand(line, func(name string) string { return cmp.Or(in.Getenv(name), dryrun.Unknown) }))
		if len(parts) < 2 {
			continue
		}
		switch name := parts[0]; {
		case name == "stats" && parts[1] == "socket" && len(parts) > 2 && path.IsAbs(parts[2]):
			in.file.add("socket", parts[2])
		case name == "uid" || name == "user" && len(parts) == 2:
			in.file.add("user", parts[1])
		case name == "gid" || name == "group" && len(parts) == 2:
			in.file.add("group", parts[1])
		case among(name, "bind chroot pidfile"):
			in.file.add(name, parts[1])
			if at := slices.Index(parts, "crt"); at > 0 && path.IsAbs(parts[min(at+1, len(parts)-1)]) {
				in.file.add("crt", parts[at+1])
			}
		}
	}
}
