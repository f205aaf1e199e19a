package predict_test

import (
	"strings"
	"testing"
)

func TestInfluxDBIsReadByItsVersion(t *testing.T) {
	config := files{"/etc/influxdb/influxdb.conf": "[meta]\n  dir = \"/store/meta\"\n[data]\n  dir = \"/data/d\"\n[[udp]]\n", "/store/": ""}
	expect(t, []scenario{
		{security: asApp, script: `influxd`, files: config, want: "error write-denied /store/meta"},
		{security: asApp, script: `INFLUXDB_META_DIR=/data/meta influxd run`, files: config},
		{security: asApp, script: `influxd config`, files: config},
		{security: asApp, script: `influxd --bolt-path /data/influxd.bolt --engine-path /data/engine`, files: config},
		{security: asApp, script: `INFLUXD_BOLT_PATH=/data/influxd.bolt influxd`, files: config},
		// With no setting to go by, it is as any other program.
		{security: asApp, script: `influxd`, container: mountsClaim, pod: hasClaim, want: "warning write-denied /data"},
	})
}

func TestRegistryNeedsItsFolderOnlyForPushes(t *testing.T) {
	const onDisk = "storage: {filesystem: {rootdirectory: /store}}"
	config := files{"/etc/r.yml": onDisk, "/store/": ""}
	expect(t, []scenario{
		{security: asApp, script: `registry serve /etc/r.yml`, files: config, want: "error write-denied /store"},
		{security: asApp, script: `REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY=/data registry serve /etc/r.yml`, files: config},
		{security: asApp, script: `REGISTRY_STORAGE=s3 registry serve /etc/r.yml`, files: config},
		{security: asApp, script: `REGISTRY_STORAGE_MAINTENANCE_READONLY='{"enabled":true}' registry serve /etc/r.yml`, files: config},
		{security: asApp, script: `registry serve /etc/r.yml`, files: files{"/etc/r.yml": onDisk, "/store/docker/": ""}},
		{security: asApp, script: `registry --port 80`, files: config},
	})
}

func TestVaultIsReadFromHCLAndJSON(t *testing.T) {
	const listener = "listener \"tcp\" {\r\n  # address = \":80\"\r\n  address = \"[::]:8200\"\r\n}\r\n"
	withConfig := func(name, text string) files { return files{"/etc/vault/" + name: text, "/store/": ""} }
	const serve = `vault server -config=/etc/vault`
	expect(t, []scenario{
		{security: asApp, script: serve, files: withConfig("a.hcl", "\ufeff"+listener+`storage "file" { path = "/store" }`), want: "error write-denied /store"},
		{security: asApp, script: serve, files: withConfig("a.hcl", listener+`storage "file" { path = "/data" }`)},
		{security: asApp, script: serve, files: withConfig("a.hcl.off", `storage "file" { path = "/store" }`)},
		{security: asApp, script: serve, files: withConfig("a.hcl", `storage "consul" { path = "/store" }`)},
		{security: asApp, script: serve, files: withConfig("a.json", `{"storage": {"raft": {"path": "/store"}}}`), want: "error write-denied /store"},
		{security: asApp, script: serve, files: withConfig("a.hcl", `listener "tcp" { address = "0.0.0.0:443" }`), want: "error port-denied 443"},
		{security: asApp, script: `sed "s/NODE/$(unknown)/" /etc/vault/a.hcl >/tmp/a.hcl; vault server -config /tmp/a.hcl`,
			files: withConfig("a.hcl", "storage \"raft\" {\n node_id = \"NODE\"\n path = \"/store\"\n}"), want: "error write-denied /store"},
		{security: asApp, script: serve, files: withConfig("a.hcl", `storage "file" { path = "/store`)},
		{security: asApp, script: serve, files: withConfig("a.hcl", strings.Repeat("a {", 200_000))},
		{security: asApp, script: `vault agent -config=/etc/vault`, files: withConfig("a.hcl", `storage "file" { path = "/store" }`)},
	})
}

func TestKeycloakBuildsItselfUnlessOptimized(t *testing.T) {
	keycloak := files{"/opt/kc/bin/kc.sh 0:0 755": "#!/bin/sh\nexec unknown\n", "/opt/kc/lib/quarkus/": ""}
	expect(t, []scenario{
		{security: readOnly, script: `/opt/kc/bin/kc.sh --verbose start`, files: keycloak, want: "warning read-only-filesystem /opt/kc/lib/quarkus"},
		{security: readOnly, script: `/opt/kc/bin/kc.sh start --optimized`, files: keycloak},
	})
}

func TestMosquittoNeedsItsFolderOnlyWithPersistence(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `mosquitto -c /etc/m.conf`, files: files{"/etc/m.conf": "persistence true\npersistence_location /run/"}, want: "warning write-denied /run"},
		{security: asApp, script: `mosquitto -c /etc/m.conf`, files: files{"/etc/m.conf": "persistence_location /run/"}},
	})
}

func TestMemcachedWritesItsMemoryFile(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `memcached --memory-file=/run/m`, want: "error write-denied /run/m"},
		{security: asApp, script: `memcached -e /data/m`},
	})
}

func TestNoProgramIsASubcommandOfItself(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `set -- traefik --entryPoints.web.address=:80; if traefik "$1" --help; then set -- traefik "$@"; fi; exec "$@"`, want: "error port-denied 80"},
		{security: asApp, script: `if vault --help vault 2>&1 | grep -q "vault vault"; then exit; fi; mkdir /a`, want: "error write-denied /a"},
		{security: asApp, script: `if traefik version --help; then exit; fi; mkdir /a`, want: "warning write-denied /a"},
	})
}

func TestVolumeAtADefaultCountsWhileConfigurationIsUnread(t *testing.T) {
	const atDefault = "volumeMounts: [{name: data, mountPath: /data/db}]"
	expect(t, []scenario{
		{security: asApp, script: `mongod`, container: atDefault, pod: hasClaim, want: "error write-denied /data/db"},
		{security: asApp, script: `mongod $(unknown)`, container: atDefault, pod: hasClaim, want: "warning write-denied /data/db"},
		{security: asApp, script: `mongod --dbpath /data $(unknown)`, container: atDefault, pod: hasClaim},
		{security: asApp, script: `mongod $(unknown)`, files: files{"/data/db/": ""}},
	})
}
