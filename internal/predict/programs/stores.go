package programs

import (
	"cmp"
	"slices"

	"landfall/internal/predict/dryrun"
)

// stores are the servers that keep their data in one of several backends, of which a folder is only one.
func stores() []definition {
	return []definition{
		{
			names: "influxd", longOptions: true,
			options: table{"-config": "config", "--config": "config", "-pidfile": "pidfile"},
			environment: table{
				"INFLUXDB_CONFIG_PATH": "config", "INFLUXDB_META_DIR": "meta.dir", "INFLUXDB_DATA_DIR": "data.dir", "INFLUXDB_DATA_WAL_DIR": "data.wal-dir",
			},
			defaults: table{"config": "/etc/influxdb/influxdb.conf"}, syntax: directives(""),
			adjust: adjustInflux,
			needs: []need{
				keeps("${meta.dir}").says("run: create server: mkdir all: mkdir {path}: {error}"),
				keeps("${data.dir}").says("run: open server: open tsdb store: mkdir {path}: {error}"),
				keeps("${data.wal-dir}").limps().says("write failed: mkdir {path}: {error}"),
			},
		},
		{
			names: "registry docker-registry", syntax: yamlTree,
			environment: table{
				"REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY": "storage.filesystem.rootdirectory", "REGISTRY_HTTP_ADDR": "http.addr",
				"REGISTRY_HTTP_TLS_KEY": "http.tls.key", "REGISTRY_STORAGE": "driver", "REGISTRY_STORAGE_MAINTENANCE_READONLY": "storage.maintenance.readonly.enabled",
			},
			adjust: adjustRegistry,
			needs: []need{
				binds("${http.addr}").says("listen tcp :{port}: bind: permission denied"),
				reads("${http.tls.key}").says("open {path}: {error}"),
				does("${storage.filesystem.rootdirectory}", takesPushes).unless("storage.maintenance.readonly.enabled").limps().
					says("filesystem: mkdir {path}: {error}"),
			},
		},
		{
			names: "vault bao", syntax: hclTree,
			options: table{"-config": "sources", "--config": "sources"},
			adjust:  adjustVault,
			needs: []need{
				writesIn("${storage.raft.path}").says("Error initializing storage of type raft: open {path}/node-id: {error}"),
				binds("@listener.tcp.address").says("Error initializing listener of type tcp: listen tcp :{port}: bind: permission denied"),
				reads("@listener.tcp.tls_key_file").unless("listener.tcp.tls_disable").says("error loading TLS cert: open {path}: {error}"),
				keeps("${storage.file.path}").limps().says("failed to initialize barrier: failed to persist keyring: mkdir {path}: {error}"),
			},
		},
	}
}

// isOther has the run count as that of an unknown program: it is another of the same name, or does something else this time.
func (in *instance) isOther() { in.genuine, in.needs, in.failure = false, nil, dryrun.Success }

// adjustInflux leaves out version 2, which has other settings and does not read those of version 1.
func adjustInflux(in *instance) {
	isVersion2 := in.get("bolt-path")+in.Env["INFLUXD_BOLT_PATH"]+in.Env["INFLUXD_CONFIG_PATH"]+in.Env["INFLUXD_INIT_PORT"] != ""
	if isVersion2 || cmp.Or(in.verb, "run") != "run" || in.get("meta.dir") == "" {
		in.isOther()
	}
}

func adjustRegistry(in *instance) {
	if in.verb == "serve" {
		in.readConfig(cmp.Or(parseArgs(in.process, "").operand(1), in.Getenv("REGISTRY_CONFIGURATION_PATH")))
	}
	if in.verb != "serve" || in.get("storage.filesystem.rootdirectory") == "" || cmp.Or(in.get("driver"), "filesystem") != "filesystem" {
		in.isOther()
	}
}

// takesPushes allows for a registry that only hands out what it was given beforehand.
func takesPushes(in *instance, folder string) status {
	if info, exists := in.Stat(folder); in.Exists(folder+"/docker") || exists && info.Mount.ReadOnly && info.Mount.Name != "" {
		return dryrun.Success
	}
	return keeps(folder).act(in, folder)
}

func adjustVault(in *instance) {
	if in.verb != "server" || slices.Contains(in.Args, "-test-verify-only") {
		in.isOther()
		return
	}
	for _, source := range in.all("sources") {
		if info, _ := in.Stat(source); info.IsDir() {
			in.readMatches(source + "/*.hcl")
			in.readMatches(source + "/*.json")
		} else {
			in.readConfig(source)
		}
	}
	if slices.ContainsFunc(in.all("listener.tcp.tls_disable"), func(value string) bool { return among(value, "true 1") }) {
		in.set("listener.tcp.tls_disable", "true") // which listener a key belongs to is not kept
	}
}
