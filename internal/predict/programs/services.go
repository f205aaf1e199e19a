package programs

import (
	"cmp"
	"path"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

func brokers() []definition {
	return []definition{
		{
			names: "rabbitmq-server", launcher: byShell,
			environment: table{"RABBITMQ_MNESIA_BASE": "data"},
			defaults:    table{"cookie": "${HOME}/.erlang.cookie"},
			needs: []need{
				does("${cookie}", erlangCookie).says("Failed to create cookie file '{path}': {error}"),
				private("${cookie}", 0o077).says("Cookie file {path} must be accessible by owner only").
					fixedBy("run `chmod 600` on it in an init container, or set fsGroupChangePolicy: OnRootMismatch"),
				keeps("${data}").says("Failed to create directory {path}: {error}"),
			},
			adjust: func(in *instance) {
				if in.get("data") == "" && in.Exists("/var/lib/rabbitmq") {
					in.set("data", "/var/lib/rabbitmq/mnesia")
				}
			},
		},
		{
			names: "mosquitto", stepsDownWhole: true, idle: "-h",
			options: table{"-c": "config", "--config-file": "config", "-p": "listener", "--port": "listener"},
			syntax:  directives("include_dir"), defaults: table{"user": "mosquitto", "listener": "1883"},
			needs: []need{
				becomes("${user}").asRoot().says("Error setting groups whilst dropping privileges: {error}."),
				writes("${pid_file}").says("Error: Unable to write pid file."),
				reads("${password_file}").says(`Error: Unable to open pwfile "{path}".`),
				reads("@keyfile").says(`Error: Unable to load server key file "{path}".`),
				binds("@listener").says("Error: {error}"),
				writesIn("${persistence_location}").when("persistence").limps().
					dependsOn("whether its messages must outlast a restart: until then it serves").
					says("Error saving in-memory database, unable to open {path}/mosquitto.db.new for writing."),
			},
		},
		{
			names: "nats-server", idle: "-v -h -t --signal",
			options: table{
				"-c": "config", "--config": "config", "-p": "port", "--port": "port", "-sd": "store_dir", "--store_dir": "store_dir",
				"-P": "pid_file", "--pid": "pid_file", "-js": "jetstream=yes", "--js": "jetstream=yes", "--jetstream": "jetstream=yes",
			},
			syntax: directives("include"),
			adjust: func(in *instance) {
				in.set("store_dir", strings.Trim(in.get("store_dir"), `",`))
				if in.genuine && in.get("store_dir")+in.get("config") == "" {
					in.set("store_dir", cmp.Or(in.Getenv("TMPDIR"), "/tmp")+"/nats")
				}
			},
			needs: []need{
				writes("${pid_file}").says("Could not write pidfile: open {path}: {error}"),
				keeps("${store_dir}").when("jetstream").says("could not create storage directory - mkdir {path}: {error}"),
				binds("${port}"),
			},
		},
		{
			names: "kafka-server-start.sh kafka-server-start", launcher: byShell, operand: "config", syntax: directives(""),
			adjust: func(in *instance) {
				if !strings.Contains(strings.Join(in.Args, " "), "--override log.dir") {
					in.set("folder", cmp.Or(in.get("log.dirs"), in.get("log.dir")))
					in.drop("folder", func(list string) bool { return strings.Contains(list, ",") }) // it stops only if all of them fail
				}
			},
			needs: []need{keeps("@folder").says("java.io.IOException: Failed to create data directory {path}")},
		},
	}
}

func erlangCookie(in *instance, cookie string) status {
	if in.Exists(cookie) {
		return in.Open(cookie)
	}
	if strings.Contains(in.Env["RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS"], "setcookie") || in.Getenv("RABBITMQ_ERLANG_COOKIE") != "" {
		return dryrun.Success
	}
	return privateStore(in, cookie)
}

func networkServices() []definition {
	return []definition{
		{
			names: "slapd", stepsDownWhole: true, idle: "-V -VV -VVV -T", actsByName: true,
			options:  table{"-h": "urls", "-u": "user", "-g": "group", "-F": "folder", "-f": "config", "-r": "jail", "-d": "-"},
			defaults: table{"urls": "ldap:///"},
			syntax:   directives(""),
			adjust:   adjustSlapd,
			needs: []need{
				binds("@ports").says("daemon: bind failed errno=13 ({error})"),
				creates("${socket}").says("daemon: bind failed errno=13 ({error})"),
				chroots("jail"),
				becomes("${user}").says("Could not set the group access (gid) list"),
				writes("${pidfile}").unless("jail").says(`unable to open pid file "{path}": {error}`),
				writesIn("@directory").unless("jail").says(`olcDbDirectory: value #0: invalid path: {error}`),
			},
		},
		{
			names: "sshd", idle: "-t -T -V",
			options: table{"-f": "config", "-p": "port", "-h": "hostkey"}, syntax: directives("Include"),
			defaults: table{"config": "/etc/ssh/sshd_config", "port": "22", "hostkey": "/etc/ssh/ssh_host_ed25519_key"},
			needs: []need{
				hasAccount(),
				does("${hostkey}", func(in *instance, key string) status { return privateKey(in.process, key) }),
				binds("@port").says("Bind to port {port} on 0.0.0.0 failed: {error}."),
				requires(kernel.SysChroot|kernel.SetGID|kernel.SetUID, "separate privileges for a login").asRoot().limps().
					dependsOn("whether anyone logs in: until then it listens and greets").
					says(`fatal: chroot("/run/sshd"): {error} [preauth]`),
			},
		},
		{
			names: "vsftpd", idle: "-v", operand: "config", syntax: directives(""),
			defaults: table{"config": "/etc/vsftpd.conf|/etc/vsftpd/vsftpd.conf", "listen_port": "21", "vsftpd_log_file": "/var/log/vsftpd.log"},
			adjust: func(in *instance) {
				if in.enabled("syslog_enable") || in.enabled("xferlog_std_format") {
					in.set("vsftpd_log_file", "")
				}
			},
			needs: []need{
				binds("${listen_port}").says("500 OOPS: could not bind listening IPv4 socket"),
				writes("${vsftpd_log_file}").when("xferlog_enable").limps().says("500 OOPS: failed to open vsftpd log file:{path}"),
				requires(kernel.SysChroot|kernel.SetGID|kernel.SetUID, "separate privileges for a session").unless("run_as_launching_user").limps().
					says("500 OOPS: chroot"),
			},
		},
		{
			names: "named", stepsDownWhole: true, idle: "-v -V -C",
			options: table{"-c": "config", "-u": "user", "-p": "port", "-t": "jail"}, syntax: nginxSyntax,
			defaults: table{"config": "/etc/bind/named.conf|/etc/named.conf", "port": "53"},
			adjust: func(in *instance) {
				if in.get("listen-on block") != "" { // which may name its own port
					in.set("port", "")
				}
			},
			needs: []need{
				chroots("jail"),
				binds("${port}").says("could not listen on UDP socket: permission denied"),
				does("${user}", stepDownUnlessThere).says("named: initgroups(): {error}"),
				writesIn("${directory}").unless("jail").says("the working directory is not writable"),
			},
		},
		{
			names: "dnsmasq", idle: "-v --test", longOptions: true,
			options:  table{"-C": "config", "--conf-file": "config", "-p": "port", "-u": "user", "-g": "group", "-d": "no-daemon=yes", "-x": "pid-file"},
			defaults: table{"config": "/etc/dnsmasq.conf", "port": "53", "user": "nobody", "pid-file": "/var/run/dnsmasq.pid"},
			adjust:   func(in *instance) { in.drop("pid-file", isRelative) },
			syntax:   directives("conf-file"),
			needs: []need{
				binds("${port}").says("dnsmasq: failed to create listening socket for port {port}: {error}"),
				writes("@pid-file").asRoot().unless("no-daemon").says("dnsmasq: failed to open pidfile {path}: {error}"),
				becomes("${user}").asRoot().unless("no-daemon").says("dnsmasq: failed to change group-id: {error}"),
			},
		},
		{
			names: "unbound", idle: "-h -V",
			options: table{"-c": "config"}, syntax: directives("include include-toplevel"),
			defaults: table{"config": "/etc/unbound/unbound.conf", "port": "53", "username": "unbound"},
			adjust: func(in *instance) {
				if strings.Contains(in.get("interface"), "@") {
					in.set("port", in.get("interface")[strings.LastIndex(in.get("interface"), "@")+1:])
				}
			},
			needs: []need{
				binds("${port}").says("can't bind socket: {error}"),
				chroots("chroot").says("unable to chroot: {error}"),
				becomesLoosely("${username}").says("fatal error: unable to set group id: {error}"),
			},
		},
		{
			names: "kc.sh", launcher: byShell, verbs: "start start-dev build", // Keycloak
			options:     table{"--optimized": "optimized=yes", "-cf": "file", "--config-file": "file"},
			environment: table{"KC_OPTIMIZED": "optimized"},
			adjust:      func(in *instance) { in.set("build", path.Join(in.Program.Path, "../../lib/quarkus")) },
			needs: []need{
				writesIn("${build}").unless("optimized").dependsOn("whether the image was built with the same options; if not, Keycloak builds itself again").
					says("ERROR: Failed to run 'build' command: {path}: {error}").
					fixedBy("run `kc.sh build` in the image, and start it with --optimized"),
			},
		},
		supervisord(),
	}
}

// stepDownUnlessThere makes no call if the process is that user already.
func stepDownUnlessThere(in *instance, user string) status {
	if uid, known := in.UserID(user); !known || uid == in.UID() {
		return dryrun.Success
	}
	return becomes(user).act(in, user)
}

func adjustSlapd(in *instance) {
	var ports []string
	for url := range strings.FieldsSeq(in.get("urls")) {
		scheme, address, _ := strings.Cut(strings.TrimRight(url, "/"), ":")
		if scheme == "ldapi" && address == "" && in.genuine {
			in.set("socket", "/var/run/slapd/ldapi") // Debian's; other builds have no such folder
		} else if _, port, found := strings.Cut(address[strings.LastIndex(address, "]")+1:], ":"); found {
			ports = append(ports, port)
		} else {
			ports = append(ports, table{"ldap": "389", "ldaps": "636"}[scheme])
		}
	}
	in.set("ports", ports...)
	// The configuration is a tree of LDIF files, which slapd reads after it has stepped down.
	if folder := in.get("folder"); folder != "" && in.Exists(folder) {
		admin := *in.process
		admin.Task = *in.Task.Forced()
		for _, file := range append(admin.Glob(path.Join(folder, "cn=config/olcDatabase*.ldif"), false), path.Join(folder, "cn=config.ldif")) {
			in.syntax(in, file, in.Peek(file))
		}
		in.set("pidfile", in.get("olcpidfile"))
		in.set("directory", in.all("olcdbdirectory")...)
	}
}
