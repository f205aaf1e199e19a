package programs

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/predict/dryrun"
)

func postgreSQL() []definition {
	const subfolder = "set PGDATA to a folder below the mount point, which the server then makes and owns"
	data := table{"PGDATA": "data"}
	notAsRoot := refusesRoot().says("{name}: cannot be run as root")
	dataFolder := []need{
		notAsRoot,
		owns("${data}").says(`FATAL: data directory "{path}" has wrong ownership`).fixedBy(subfolder),
		private("${data}", 0o027).says(`FATAL: data directory "{path}" has invalid permissions`).
			fixedBy("run `chmod 700` on it at every start, or set fsGroupChangePolicy: OnRootMismatch and keep the data in a subfolder"),
	}
	return []definition{
		{
			names: "postgres postmaster", idle: "-V -C -? --describe-config --single", longOptions: true,
			environment: table{"PGDATA": "data", "PGPORT": "port"},
			options:     table{"-D": "data", "-c": "setting", "-p": "port", "-k": "unix_socket_directories", "--config-file": "config_file", "--config_file": "config_file", "--hba_file": "-"},
			defaults:    table{"port": "5432", "unix_socket_directories": "/var/run/postgresql|/tmp"},
			syntax:      directives("include include_if_exists include_dir"),
			adjust:      adjustPostgres,
			needs: append(slices.Clone(dataFolder),
				writesIn("${data}").says(`FATAL: could not create lock file "postmaster.pid": {error}`),
				does("${ssl_key_file}", postgresKey).when("ssl").says(`FATAL: could not load private key file "{path}": {error}`),
				binds("${port}").says("could not bind IPv4 address: {error}"),
				writesIn("@unix_socket_directories").says(`FATAL: could not create lock file "{path}/.s.PGSQL.5432.lock": {error}`),
			),
		},
		{
			names: "initdb", idle: "-V -?", operand: "data", environment: data,
			options: table{"-D": "data", "--pgdata": "data", "-U": "-", "--username": "-", "-A": "-", "--auth": "-", "-E": "-", "--encoding": "-",
				"--locale": "-", "--pwfile": "-", "-X": "wal", "--waldir": "wal", "--auth-host": "-", "--auth-local": "-", "-c": "-"},
			needs: []need{
				notAsRoot,
				hasAccount().says("initdb: could not look up effective user ID {uid}: user does not exist"),
				owns("${data}").says(`initdb: error: could not change permissions of directory "{path}": Operation not permitted`).fixedBy(subfolder),
				does("${data}", initializePostgres).says(`initdb: error: could not create directory "{path}": {error}`),
				keeps("${wal}"),
			},
		},
		{
			names: "pg_ctl", verbs: "start restart", environment: data,
			options: table{"-D": "data", "--pgdata": "data", "-o": "-", "-l": "log", "-m": "-", "-t": "-"},
			needs:   dataFolder,
		},
	}
}

func adjustPostgres(in *instance) {
	for _, setting := range in.all("setting") {
		name, value, _ := strings.Cut(setting, "=")
		in.set(strings.ToLower(name), value)
	}
	if in.get("data") != "" || in.get("config_file") != "" {
		in.readConfig(cmp.Or(in.get("config_file"), in.get("config-file"), in.get("data")+"/postgresql.conf"))
	}
	in.set("data", cmp.Or(in.get("data_directory"), in.get("data")))
	in.set("unix_socket_directories", strings.Split(strings.ReplaceAll(in.get("unix_socket_directories"), " ", ""), ",")...)
	in.resolve(in.get("data"), "ssl_key_file")
	in.set("pid", in.expand("${data}/postmaster.pid"))
	for _, folder := range in.all("unix_socket_directories") {
		in.given.add("socket", folder+"/.s.PGSQL."+in.get("port"))
	}
}

func initializePostgres(in *instance, data string) status {
	in.Task.Umask = 0o077
	return inOrder(
		func() status { return in.MkdirAll(data, 0o700) },
		func() status { return in.Chmod(data, 0o700) },
		func() status {
			return each([]string{"postgresql.conf", "pg_hba.conf"}, func(name string) status { return in.WriteFile(data+"/"+name, "#\n") })
		},
		func() status { return in.WriteFile(data+"/PG_VERSION", dryrun.Something+"\n") },
	)
}

// postgresKey accepts a key that is the server's and private, or root's and readable by its group.
func postgresKey(in *instance, name string) status {
	switch key, exists := in.Stat(name); {
	case !exists:
	case key.UID != in.UID() && key.UID != 0:
		in.Wording.Symptom = `FATAL: private key file "{path}" must be owned by the database user or root`
		return in.Object(finding.OpRequireOwner, key)
	case key.UID == in.UID() && key.Mode&0o077 != 0 || key.Mode&0o037 != 0:
		return tooOpen(in.process, key, `FATAL: private key file "{path}" has group or world access`)
	}
	return in.Open(name)
}
