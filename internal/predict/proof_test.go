package predict_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const (
	exitsUnexamined  = "unchecked: its script exits here with status 1, and not for want of a permission; what follows was not examined"
	sourceUnexamined = "unchecked: its script reads in a file here whose name or text is not known; what that does was not examined"
	withFSGroup      = ", securityContext: {fsGroup: 1000}"
)

func TestACureThatOnlyAddsDoubtIsNoCause(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `if [ -w /etc/group ]; then unknown; fi; [ -f /tmp/ready ] || exit 1; sleep 1`, want: exitsUnexamined},
		{security: asApp, script: `if [ -w /etc/group ]; then unknown; fi; test -f /tmp/ready; sleep 1`, want: exitsUnexamined},
		{security: asApp, script: `if [ -w /etc/group ]; then echo x >/etc/new; fi; [ -f /tmp/ready ] || exit 1`, want: exitsUnexamined},
		{security: asApp, script: `ok=; if [ -w /etc ]; then ok=1; fi; [ -n "$ok" ] || exit 1; unknown || exit 1`, want: "error write-denied /etc"},
	})
}

func TestADefaultIsNoProofWhileSomethingIsUnread(t *testing.T) {
	conf := func(text string) files { return files{"/conf/a.conf": text} }
	expect(t, []scenario{
		{security: asApp, script: `exec redis-server --include /conf/a.conf`, files: conf("dir /data\n")},
		{security: asApp, script: `exec redis-server --dir /etc --include /conf/a.conf`, files: conf("dir /data\n")},
		{security: asApp, script: `exec redis-server --include /conf/a.conf --dir /etc`, files: conf("dir /data\n"), want: "error write-denied /etc"},
		{security: asApp, script: `cd /data; exec redis-server --include /conf/a.conf`, files: conf("dir /conf\nappendonly yes\n"), want: "error write-denied /conf"},
		{security: asApp, script: `exec redis-server --include "$(unknown)"`},
		{security: asApp, script: `exec redis-server $(unknown)`},
		{security: asApp, script: `exec redis-server /conf/a.conf --sentinel`, files: conf("port 26379\n"), want: "error write-denied /conf/a.conf"},
		{security: asApp, script: `exec etcd`, want: "error write-denied /default.etcd"},
		{security: asApp, script: `exec etcd --overrides /conf/a.conf`, files: conf("")},
		{security: asApp, script: `exec etcd --overrides /conf/a.conf --data-dir /etcd`, files: conf(""), want: "error write-denied /etcd"},
		{security: asApp, script: `exec mysqld --defaults-extra-file=/conf/a.conf`, files: conf("[mysqld]\ndatadir=/data\n")},
	})
}

func TestAGuessAboutAnUnknownProgramIsAWarning(t *testing.T) {
	const port = "ports: [{containerPort: 80}]"
	expect(t, []scenario{
		{security: asApp, script: `exec unknown`, container: mountsClaim, pod: hasClaim, want: "warning write-denied /data"},
		{security: asApp, script: `exec unknown`, container: port, want: "warning port-denied 80"},
		{security: asApp, script: `exec unknown`, container: port + ", readinessProbe: {tcpSocket: {port: 80}}", want: "error port-denied 80"},
		{script: `unknown & exec gosu app unknown`, container: port + ", readinessProbe: {tcpSocket: {port: 80}}", want: "warning port-denied 80"},
		{
			security: asApp, script: `exec unknown`, container: mountsSecret, want: "warning read-denied /secret/b",
			pod: "volumes: [{name: key, secret: {secretName: key, items: [{key: key, path: a}, {key: key, path: b, mode: 0400}]}}]",
		},
	})
}

func TestAServerInTheBackground(t *testing.T) {
	const slapd = `slapd -h ldap:/// -f /etc/slapd.conf & until [ -e /tmp/s.pid ]; do sleep 1; done; kill $(cat /tmp/s.pid); while [ -e /tmp/s.pid ]; do sleep 1; done; `
	conf := files{"/etc/slapd.conf": "pidfile /tmp/s.pid\n"}
	expect(t, []scenario{
		{security: asApp, script: `mkdir /a; memcached -P /tmp/m.pid & sleep 2; [ -f /tmp/m.pid ] || exit 1; mkdir /b`, want: "error write-denied /a /b"},
		{security: asApp, script: `redis-server --dir /tmp --pidfile r.pid --unixsocket /tmp/r & test -f /tmp/r.pid; test -S /tmp/r; mkdir /b`, want: "error write-denied /b"},
		{security: asApp, script: `memcached -p 80 -P /tmp/m.pid & sleep 2; [ -f /tmp/m.pid ] || exit 1; sleep 1`, want: "error port-denied 80"},
		{security: asApp, script: slapd + `sleep 1`, files: conf, want: "error port-denied 389"},
		{security: readOnly, script: slapd + `sleep 1`, files: conf, want: "error read-only-filesystem /tmp/s.pid"},
		{script: slapd + `gosu app mkdir /b`, files: conf, want: "error write-denied /b"},
		{security: asApp, script: `until [ -f /tmp/ready ]; do sleep 1; done; mkdir /b`, want: "error write-denied /b"},
		{security: asApp, script: `for i in 1 2 3; do [ -f /tmp/ready ] && break; sleep 1; done; [ -f /tmp/ready ] || exit 1; mkdir /b`, want: "error write-denied /b"},
	})
}

func TestRootNeedsACapabilityToStopAnotherUsersServer(t *testing.T) {
	const noKill = "capabilities: {drop: [KILL]}"
	expect(t, []scenario{
		{security: noKill, script: `slapd -u app; pid=$(cat /run/slapd.pid); kill -15 $pid`, want: "error capability-missing KILL"},
		{security: noKill, script: `gosu app redis-server --dir /tmp --pidfile /tmp/r & kill "$(</tmp/r)"`, want: "error capability-missing KILL"},
		{script: `slapd -u app; kill $(cat /run/slapd.pid)`},
		{security: noKill, script: `slapd -u app; unknown; kill $(cat /run/unknown.pid)`},
		{security: noKill, script: `nginx; kill $(cat /run/nginx.pid)`, files: files{"/etc/nginx/nginx.conf": "user app; pid /run/nginx.pid;"}},
	})
}

func TestNothingIsDeniedOverWhatTheModelMadeUp(t *testing.T) {
	expect(t, []scenario{{
		security: asApp, container: mountsClaim, pod: hasClaim + withFSGroup,
		script: `export PGDATA=/data/db; mkdir -p $PGDATA; chmod 700 $PGDATA
			if [ ! -f $PGDATA/postgresql.conf ]; then initdb; elif unknown; then rm -rf $PGDATA; mv /data/new $PGDATA; fi; exec postgres -k /tmp`,
	}})
}

func TestEachShellHasItsOwnSetE(t *testing.T) {
	const script = `sh -c 'set -e; x="$(cd /root; pwd)"; exec sleep 100'`
	shell := func(name string) files {
		return files{"/usr/bin/" + name + " 0:0 755": binary, "/usr/bin/sh": "-> " + name}
	}
	const tested = `sh -c 'set -e; x=$(cd /root; pwd) || exit 1; exec sleep 100'`
	expect(t, []scenario{
		{security: asApp, script: script, files: shell("dash"), want: "error read-denied /root"},
		{security: asApp, script: script, files: shell("bash"), want: "error read-denied /root"},
		{security: asApp, script: script, files: shell("busybox"), want: "warning read-denied /root"},
		{security: asApp, script: "ba" + script, want: "warning read-denied /root"},
		{security: asApp, script: tested, files: shell("dash"), want: "error read-denied /root"},
		{security: asApp, script: tested, files: shell("bash")},
		{security: asApp, script: `sh -c 'mkdir /{a,b}'`, files: shell("bash"), want: "error write-denied /a /b"},
	})
}

func TestAnUnknownProgramDoesNotMakeTheScriptsOwnMarker(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: "unknown; M=/tmp/done\nif [ ! -e \"$M\" ]; then mkdir /a; fi\ntouch $M", want: "error write-denied /a"},
		{security: asApp, script: "unknown; M=/tmp/done\nif [ ! -e \"$M\" ]; then mkdir /a; fi\ntouch $M.old", want: "warning write-denied /a"},
	})
}

func TestHooks(t *testing.T) {
	hook := files{"/conf/a.sh": "mkdir /a\n"}
	expect(t, []scenario{
		{security: asApp, files: hook, script: `for f in $(find /conf/ -maxdepth 1 -name '*.sh' -printf '%f\n'); do . /conf/$f; done`, want: "error write-denied /a"},
		{security: asApp, script: `. "/conf/$(unknown)"; sleep 1`, want: sourceUnexamined},
		{security: asApp, script: `. /secret/key; sleep 1`, container: mountsSecret, pod: hasSecret("0444"), want: sourceUnexamined},
		{security: asApp, script: `unknown; for f in $(find /tmp -name "*.sh"); do . "$f"; done; mkdir "${DIR:-/a}"`, want: "error write-denied /a"},
		{security: asApp, script: `for f in $(unknown); do . "$f"; done; sleep 1`, want: sourceUnexamined},
		{security: asApp, script: `unknown; [ ! -f /tmp/hook ] || . /tmp/hook; sleep 1`},
	})
}

func TestAHelperSetsOnlyTheVariablesThatItNames(t *testing.T) {
	helper := func(text string) files {
		return files{"/usr/bin/python3 0:0 755": binary, "/usr/bin/limits 0:0 755": "#!/usr/bin/python3\n" + text}
	}
	const rest = `; if [[ -v DEBUG ]]; then set +e; fi; mkdir "${DIR:-/a}"; sleep 1`
	expect(t, []scenario{
		{security: asApp, script: `export $(python3 -c 'print("CPUS=2")')` + rest, files: helper(""), want: "error write-denied /a"},
		{security: asApp, script: `export $(limits)` + rest, files: helper(`print("CPUS=2")`), want: "error write-denied /a"},
		{security: asApp, script: `all=$(limits); export $all` + rest, files: helper(`print("CPUS=2")`), want: "error write-denied /a"},
		{security: asApp, script: `eval "$(limits)"` + rest, files: helper(`print("DIR=" + pick())`)},
		{security: asApp, script: `export $(limits)` + rest, files: helper("import urllib\nfetch(VAULT)")},
		{security: asApp, script: `export $(unknown)` + rest},
	})
}

func TestAProgramThatActsByItsName(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `ln -s /usr/bin/slapd /tmp/slapadd; /tmp/slapadd -n 0 -F /tmp -l /etc/group; sleep 1`},
		{security: asApp, script: `ln -s /usr/bin/redis-server /tmp/redis-check-aof; /tmp/redis-check-aof /etc/group; sleep 1`},
		{security: asApp, script: `ln -s /usr/bin/memcached /tmp/cache; /tmp/cache -p 80`, want: "error port-denied 80"},
	})
}

func TestProgramsThatTestTheirUID(t *testing.T) {
	busybox := files{"/usr/bin/busybox 0:0 755": binary, "/usr/bin/addgroup": "-> busybox"}
	openEtc := files{"/etc/ 0:0 777": "", "/etc/passwd 0:0 666": "", "/usr/bin/addgroup 0:0 755": "#!/usr/bin/unknown\n"}
	expect(t, []scenario{
		{security: asApp + ", " + readOnly, script: `addgroup -g 5 disk; sleep 1`, files: busybox, want: "error user-rejected"},
		{security: asApp, script: `addgroup disk; sleep 1`, files: openEtc, want: "error user-rejected"},
		{security: asApp, script: `groupadd disk; sleep 1`, files: openEtc},
		{security: asApp, script: `addgroup disk || true; sleep 1`, files: busybox},
		{script: `addgroup disk`, files: busybox},
		{script: `initdb /data/db`, want: "error user-rejected"},
		{script: `exec memcached`, want: "error user-rejected"},
		{script: `exec memcached -u app`},
		{security: asApp, script: `if [ "$(id -u)" -ne 0 ]; then echo root only >&2; exit 1; fi`, want: "error user-rejected"},
		{script: `[[ $EUID != 0 ]] || { echo not as root; exit 1; }`, want: "error user-rejected"},
		{security: asApp, script: `if [ "$(id -u)" = 0 ]; then :; else [ -n "$NAME" ] || exit 1; fi`, want: exitsUnexamined},
	})
}

func TestAdviceForAClosedFolderAboveAClaimKeepsTheDataThere(t *testing.T) {
	const mounts = "env: [{name: HOME, value: /root}], volumeMounts: [{name: data, mountPath: /root/data}"
	const volumes = "volumes: [{name: home, emptyDir: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]"
	closed := scenario{security: asAnyone, script: `mkdir -p "$HOME/data/db"`, container: mounts + "]", pod: volumes + withFSGroup}
	mounted, joined := closed, closed
	mounted.container = mounts + ", {name: home, mountPath: /root}]"
	joined.pod = volumes + ", securityContext: {fsGroup: 1000, supplementalGroups: [26]}"
	for advice, c := range map[string]struct {
		home    string
		applied scenario
	}{
		"mount an emptyDir at /root as well":     {"/root/ 0:0 700", mounted},
		"add 26 to the pod's supplementalGroups": {"/root/ 26:26 750", joined},
	} {
		images := checker(writeImage(t, files{c.home: ""}))
		if found := run(t, images, closed.manifests()).Findings; len(found) != 1 || !strings.Contains(found[0].Fix, advice) {
			t.Errorf("want the advice to %s, got %+v", advice, found)
		}
		if got := summary(run(t, images, c.applied.manifests())); got != "" {
			t.Errorf("after the advice to %s: %s", advice, got)
		}
	}
}

func TestAScriptInAPlainSecretIsFollowedButNotShown(t *testing.T) {
	const script = "#!/bin/sh\nset -e\nPASSWORD=hunter2 mkdir /a\n"
	quoted, _ := json.Marshal(script)
	c := checker(writeImage(t, nil))
	for _, data := range []string{
		fmt.Sprintf("stringData: {start: %s}", quoted), fmt.Sprintf("data: {start: %s}", base64.StdEncoding.EncodeToString([]byte(script))),
	} {
		for _, command := range []string{`/secret/start`, `cp /secret/start /tmp; sh /tmp/start`} {
			s := scenario{security: asApp, script: command, container: mountsSecret, pod: "volumes: [{name: key, secret: {secretName: init, defaultMode: 0755}}]"}
			result := run(t, c, s.manifests()+"---\n{apiVersion: v1, kind: Secret, metadata: {name: init}, "+data+"}")
			if got := summary(result); got != "error write-denied /a" {
				t.Fatalf("%s: got %q", command, got)
			}
			for _, note := range result.Findings[0].Because {
				if note.At.Known() && note.At.File() != "/app.yaml" {
					t.Errorf("%s: a frame would show %s", command, note.At)
				}
			}
		}
	}
}
