package programs

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

func databases() []definition {
	return slices.Concat(postgreSQL(), mySQL(), []definition{
		redis(),
		{
			names: "memcached", stepsDownWhole: true, idle: "-h -V -i",
			options: table{
				"-p": "port", "--port": "port", "-u": "user", "--user": "user", "-s": "socket", "--unix-socket": "socket", "-P": "pid", "--pidfile": "pid",
				"-e": "memory", "--memory-file": "memory",
			},
			defaults: table{"port": "11211"},
			needs: []need{
				refusesRoot().unless("user").says("can't run as root without the -u switch"),
				becomes("${user}").asRoot().says("failed to assume identity of user"),
				writes("${memory}").says("failed to open file for mmap: {error}"),
				creates("${socket}").says("failed to listen on UNIX socket: {error}"),
				binds("${port}").unless("socket").says("failed to listen on TCP port {port}: {error}"),
			},
		},
		{
			names: "mongod", idle: "-h --shutdown",
			options: table{
				"-f": "config", "--config": "config", "--dbpath": "storage.dbpath", "--port": "net.port", "--logpath": "systemlog.path",
				"--keyFile": "security.keyfile", "--pidfilepath": "processmanagement.pidfilepath", "--tlsCertificateKeyFile": "net.tls.certificatekeyfile",
				"--unixSocketPrefix": "net.unixdomainsocket.pathprefix", "--nounixsocket": "net.unixdomainsocket.enabled=false",
			},
			syntax:   yamlTree,
			defaults: table{"storage.dbpath": "/data/db", "net.port": "27017", "net.unixdomainsocket.pathprefix": "/tmp", "net.unixdomainsocket.enabled": "true"},
			needs: []need{
				writes("${systemlog.path}").says("Failed to open {path}"),
				reads("${security.keyfile}").says("Error reading file {path}: {error}"),
				private("${security.keyfile}", 0o077).says("permissions on {path} are too open"),
				reads("${net.tls.certificatekeyfile}").unconfirmed(),
				writes("${processmanagement.pidfilepath}"),
				binds("${net.port}").says("Failed to set up listener: SocketException: {error}"),
				writesIn("${net.unixdomainsocket.pathprefix}").when("net.unixdomainsocket.enabled").says("Failed to set up listener: SocketException: {error}"),
				writesIn("${storage.dbpath}").says("IllegalOperation: Attempted to create a lock file on a read-only directory: {path}"),
			},
		},
		{
			names: "etcd", longOptions: true,
			options: table{"--config-file": "config"}, syntax: yamlTree,
			environment: table{"ETCD_DATA_DIR": "data-dir", "ETCD_NAME": "name", "ETCD_KEY_FILE": "key-file"},
			defaults:    table{"name": "default", "data-dir": "${name}.etcd"},
			needs: []need{
				reads("${key-file}").unconfirmed(), reads("${peer-key-file}").unconfirmed(), binds("${listen-client-urls}"),
				keeps("${data-dir}").says("cannot access data directory: mkdir {path}: {error}"),
			},
		},
		{
			names: "elasticsearch opensearch", launcher: byShell, idle: "-V -h",
			adjust: adjustElasticsearch, syntax: yamlTree,
			needs: []need{
				refusesRoot().says("java.lang.RuntimeException: can not run {name} as root"),
				keeps("@path.data").says("java.nio.file.AccessDeniedException: {path}"),
			},
		},
		{
			names: "prometheus", idle: "-h", longOptions: true,
			defaults: table{"storage.tsdb.path": "data", "config.file": "prometheus.yml", "web.listen-address": ":9090"},
			adjust:   adjustPrometheus,
			needs: []need{
				reads("${config.file}").says("Error loading config: open {path}: {error}"),
				keeps("${storage.tsdb.path}").unless("agent").says("Error opening query log file: open {path}: {error}"),
				binds("${web.listen-address}"),
			},
		},
		{
			names: "grafana grafana-server", idle: "-v cli",
			environment: table{"GF_PATHS_DATA": "data", "GF_SERVER_HTTP_PORT": "port"},
			needs:       []need{keeps("${data}").says("mkdir {path}: {error}"), binds("${port}").unconfirmed()},
		},
		{
			names: "minio", verbs: "server",
			options: table{"--address": "address", "--console-address": "console", "--certs-dir": "certs", "-S": "certs"},
			adjust: func(in *instance) {
				in.set("drives", parseArgs(in.process, "address console-address certs-dir S config-dir C").from(1)...)
				in.drop("drives", func(drive string) bool { return isRelative(drive) || strings.Contains(drive, "{") })
			},
			needs: []need{binds("${address}"), keeps("@drives").says("Error: file access denied, drive may be faulty")},
		},
	})
}

func adjustPrometheus(in *instance) {
	if slices.Contains(strings.Split(strings.Join(in.all("enable-feature"), ","), ","), "agent") {
		in.set("agent", "yes")
	}
	if in.Exists("/etc/default/prometheus") { // Debian's build has other defaults
		in.defaults = table{"storage.tsdb.path": "/var/lib/prometheus/metrics2", "config.file": "/etc/prometheus/prometheus.yml"}
	}
}

func adjustElasticsearch(in *instance) {
	home := path.Dir(path.Dir(in.Program.Path))
	in.genuine = in.genuine && in.Exists(home+"/modules") // or else that is not its home
	in.readConfig(cmp.Or(in.Env["ES_PATH_CONF"], in.Env["OPENSEARCH_PATH_CONF"], home+"/config") + "/" + in.Name() + ".yml")
	for _, arg := range in.Args {
		if folder, found := strings.CutPrefix(arg, "-Epath.data="); found {
			in.set("path.data", folder)
		}
	}
	if in.get("path.data") == "" && in.genuine && !in.incomplete {
		in.set("path.data", cmp.Or(in.Env["path.data"], "data"))
	}
	in.resolve(home, "path.data")
}

func mySQL() []definition {
	server := definition{
		names: "mysqld mariadbd", stepsDownWhole: true, idle: "-V -? --print-defaults --validate-config", longOptions: true,
		options:     table{"--defaults-file": "config", "--defaults-extra-file": "extra", "-u": "user", "-P": "port", "-h": "datadir", "--no-defaults": "config="},
		environment: table{"TMPDIR": "tmpdir"},
		defaults: table{
			"config": "/etc/my.cnf|/etc/mysql/my.cnf", "datadir": "/var/lib/mysql", "tmpdir": "/tmp", "port": "3306",
			"socket": "/run/mysqld/mysqld.sock|/tmp/mysql.sock",
		},
		syntax: sections("mysqld mariadbd mariadb server client-server", "!include !includedir"),
		adjust: adjustMySQL,
		help: func(in *instance) {
			for _, name := range []string{"datadir", "socket", "pid-file"} {
				in.Print(name + " " + in.get(name) + "\n")
			}
		},
		needs: []need{
			refusesRoot().unless("may be root").says("Please consult the Knowledge Base to find out how to run mysqld as root!"),
			becomesLoosely("${user}").asRoot().says("[ERROR] setgid or setuid: {error}"),
			does("${datadir}", func(in *instance, data string) status {
				return inOrder(func() status { return in.MkdirAll(data, 0o750) }, func() status { return in.WriteIn(data) }, func() status { return in.MkdirAll(data+"/mysql", 0o700) })
			}).says("Can't create/write to file in '{path}' ({error})"),
			writesIn("${tmpdir}").says("Can't create/write to file in '{path}' ({error})"),
			binds("${port}").unless("offline").says("Can't start server: Bind on TCP/IP port: {error}"),
			creates("${socket}").unless("offline").says("Can't start server : Bind on unix socket: {error}"),
			creates("${pid-file}").unless("offline").says("Can't start server: can't create PID file: {error}"),
		},
	}
	installer := server
	installer.names, installer.launcher = "mysql_install_db mariadb-install-db", byShell
	installer.adjust = func(in *instance) { adjustMySQL(in); in.set("offline", "yes"); in.set("may be root", "yes") }
	installer.needs = append([]need{gives("${datadir}", "${user}").says("chown: changing ownership of '{path}': {error}")}, server.needs...)
	return []definition{server, installer}
}

func adjustMySQL(in *instance) {
	if len(in.given["config"]) == 0 && in.get("config") == "/etc/my.cnf" {
		in.include("/", "/etc/mysql/my.cnf")
	}
	in.readConfig(in.get("extra"))
	for _, source := range []settings{in.given, in.file} {
		for name, values := range maps.Clone(source) {
			if strings.Contains(name, "_") {
				source.add(strings.ReplaceAll(name, "_", "-"), values...)
			}
		}
	}
	in.resolve(in.get("datadir"), "pid-file")
	if in.enabled("initialize") || in.enabled("initialize-insecure") || in.enabled("bootstrap") {
		in.set("offline", "yes")
	}
	// It reads more files than the one that is followed, and any of them may name a user.
	if in.get("user")+in.get("offline") != "" || len(in.given["config"]) == 0 && len(in.file) == 0 {
		in.set("may be root", "yes")
	}
}
