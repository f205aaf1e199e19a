package predict_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/image/imagetest"
	"landfall/internal/predict/programs"
	"landfall/internal/testenv"
)

// Security contexts.
const (
	asApp     = "runAsUser: 1000"
	asAnyone  = "runAsUser: 4242"
	bareRoot  = "capabilities: {drop: [ALL]}"
	readOnly  = "readOnlyRootFilesystem: true"
	plainRoot = ""
)

// A scenario is a Deployment whose container runs a script under `bash -ec`.
type scenario struct {
	security, script string
	want             string
	files            files
	container, pod   string // more fields, in flow style
}

const claim = `
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: pd.csi.storage.gke.io}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: hunter2}}
`

const (
	mountsClaim  = "volumeMounts: [{name: data, mountPath: /data}]"
	hasClaim     = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	mountsSecret = "volumeMounts: [{name: key, mountPath: /secret}]"
)

func hasSecret(mode string) string {
	return "volumes: [{name: key, secret: {secretName: key, defaultMode: " + mode + "}}]"
}

func (s scenario) manifests() string {
	script, _ := json.Marshal(s.script)
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {
  containers: [{name: app, image: "localhost/test:1", command: [bash, -ec, %s], securityContext: {%s}, %s}], %s}}}}`+claim,
		script, s.security, s.container, s.pod)
}

func expect(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		if got := summary(run(t, checker(writeImage(t, s.files)), s.manifests())); got != s.want {
			t.Errorf("%s (%s)\ngot  %s\nwant %s", s.script, s.security, cmp.Or(got, "nothing"), cmp.Or(s.want, "nothing"))
		}
	}
}

func TestOnlyDenialsThatEndTheContainerAreErrors(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `mkdir /data/a; touch /data/a/b`},
		{security: asApp, script: `cp -a /home/app/. /tmp`, want: "error write-denied /tmp"},
		{security: asApp, script: `cp -R /home/app/. /tmp; cp -a /etc/passwd /tmp; cp -a /etc /data`},
		{security: bareRoot, script: `cp -p /etc/a /tmp`, files: files{"/etc/a 1000:1000": "a"}, want: "error capability-missing /tmp/a CHOWN"},
		{security: asApp, script: `if [ "$(stat -c %u /tmp)" != 1000 ]; then unknown || exit 1; fi; [ -O /tmp ] || echo shared`},
		{security: asApp, script: `for d in /etc /run; do [ -w $d ] || bad=1; done; [ -w /usr ] || bad=1; [ -z "$bad" ] || exit 1`, want: "error write-denied /etc /run /usr"},
		{security: asApp, script: `[ -w /etc ] || echo shared; exit 3`,
			want: "unchecked: its script exits here with status 3, and not for want of a permission; what follows was not examined"},
		{security: asApp, script: `[ -O /tmp ] || exit 1`, want: "error ownership-rejected /tmp"},
		{security: asApp, script: `mkdir /a`, want: "error write-denied /a"},
		{security: asApp, script: `mkdir /a || true; if touch /b; then :; fi; chmod 700 /tmp || :`},
		{security: asApp, script: `mkdir /a || mkdir /tmp/a`},
		{security: asApp, script: `set +e; mkdir /a; sleep 1`, want: "warning write-denied /a"},
		{security: asApp, script: `set +e; mkdir /a 2>/dev/null; chown app /etc; sleep 1`},
		{security: asApp, script: `set +e; mkdir /a; rc=$?; [ $rc -eq 0 ] || exit $rc; sleep 1`, want: "error write-denied /a"},
		{security: asApp, script: `die() { echo "$1"; exit 1; }; [ -w /etc ] || die "not writable"`, want: "error write-denied /etc"},
		{security: asApp, script: `if [[ ! -w /etc/passwd ]]; then exit 3; fi`, want: "error write-denied /etc/passwd"},
		{security: asApp, script: `[ -w /etc/passwd ] && echo x >>/etc/passwd; sleep 1`},
		{security: asApp, script: `x=$(cat /root/x); sleep 1`, want: "error read-denied /root/x"},
		{security: asApp, script: `echo x | tee /a`, want: "error write-denied /a"},
		{security: asApp, script: `touch /a | cat; sleep 1`, want: "warning write-denied /a"},
		{security: asApp, script: `until touch /a; do sleep 1; done`, want: "error write-denied /a"},
		{security: asApp, script: `sh -c 'mkdir /a' || true`},
		{security: asApp, script: `find /root -type f`, want: "error read-denied /root"},
		{security: asApp, script: `sed -i s/a/b/ /etc/group`, want: "error write-denied /etc"},
		{security: readOnly, script: `echo x >/dev/stderr; echo >/proc/1/fd/1; touch /dev/shm/a; mkdir -p /tmp`},
		{security: readOnly, script: `f=$(mktemp); echo x >"$f"`, want: "error read-only-filesystem /tmp/tmp.000001"},
	})
}

func TestEveryFailureIsReportedInOneRound(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `mkdir /a; touch /a/b /c; cat /root/d`, want: "error read-denied /root/d\nerror write-denied /a /c"},
		{security: bareRoot, script: `chown -R app /root; touch /data/x; exec gosu app httpd -f -p 8080`,
			want: "error capability-missing /root CHOWN /data/x DAC_OVERRIDE SETGID SETUID"},
	})
}

func TestLargeTreeIsOneDenial(t *testing.T) {
	tree := files{}
	for i := range 20_000 {
		tree[fmt.Sprintf("/app/%d/%d", i%100, i)] = ""
	}
	expect(t, []scenario{{security: bareRoot, script: `chown -R app /app`, files: tree, want: "error capability-missing /app CHOWN"}})
}

func TestUnknownsGiveWarningsAtMost(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: `if unknown; then mkdir /a; fi`, want: "warning write-denied /a"},
		{security: asApp, script: `if unknown; then mkdir /a; else mkdir /b; fi`, want: "error write-denied /a /b"},
		{security: asApp, script: `unknown || exit 1; mkdir /a`, want: "error write-denied /a"},
		{security: asApp, script: `unknown && mkdir /a`, want: "error write-denied /a"},
		{security: asApp, script: `if unknown; then exec sleep 1; fi; mkdir /a`, want: "warning write-denied /a"},
		{security: asApp, script: `mkdir "$(unknown)"; cd "$(unknown)"; touch x`},
		{security: asApp, script: `mkdir "${DIR:-/a}"`, container: "envFrom: [{configMapRef: {name: elsewhere}}]"},
		{script: `if unknown; then chown app /run; fi; gosu app touch /run/x`, want: ""},
		{script: `chown app "$(unknown)"; gosu app touch /run/x`, want: "warning write-denied /run/x"},
		{script: `unknown /run; gosu app touch /run/x`, want: "warning write-denied /run/x"},
		{security: asApp, script: `unknown; [ -e /data/ready ] || mkdir /a`, want: "warning write-denied /a"},
		{security: asApp, script: `[ -e /data/ready ] || mkdir /a`, want: "error write-denied /a"},
	})
}

func TestEarlierCommandsChangeWhatComesLater(t *testing.T) {
	expect(t, []scenario{
		{script: `mkdir /a; gosu app touch /a/x`, want: "error write-denied /a/x"},
		{script: `mkdir /a; chown app: /a; gosu app touch /a/x`},
		{script: `mkdir -m a+w /a; su app -c 'touch /a/x'`},
		{script: `install -d -o app /a; setpriv --reuid app --regid app --init-groups env tini -- touch /a/x`},
		{script: `umask 077; echo x >/tmp/x; cp /tmp/x /tmp/y; gosu app cat /tmp/y`, want: "error read-denied /tmp/y"},
		{script: `mkdir -p /a/b; find /a ! -user app -print0 | xargs -0 chown app; gosu app touch /a/b/x`},
		{security: bareRoot, script: `find /data ! -user app -exec chown app {} +`},
		{security: bareRoot, script: `[ "$(stat -c %U /data)" = app ] || chown app /data`},
		{security: asAnyone, script: `ssh host`, want: "error no-passwd-entry"},
		{security: asAnyone, script: `whoami 2>/dev/null || echo "me:x:$(id -u):0::/:/bin/sh" >>/etc/passwd; ssh host`,
			files: files{"/etc/passwd 0:0 664": "root:x:0:0::/root:/bin/sh\n"}},
		{security: asApp, script: `for f in /etc/hooks/*.sh; do . "$f"; done`, files: files{"/etc/hooks/a.sh": "mkdir /a\n"}, want: "error write-denied /a"},
		{security: asApp, script: `/usr/bin/tool`, files: files{"/usr/bin/tool 0:0 700": binary}, want: "error exec-denied /usr/bin/tool"},
	})
}

func TestPrivileges(t *testing.T) {
	const openPing = `securityContext: {sysctls: [{name: net.ipv4.ping_group_range, value: "0 2000"}]}`
	expect(t, []scenario{
		{security: asApp, script: `sudo mkdir /a`},
		{security: asApp + ", allowPrivilegeEscalation: false", script: `sudo mkdir /a`, want: "error escalation-blocked"},
		{security: asApp, script: `gosu app sleep 1`, want: "error capability-missing"},
		{security: bareRoot, script: `ping -c 1 host`, want: "error capability-missing NET_RAW"},
		{security: asApp, script: `ping host`, pod: openPing},
		{security: asApp, script: `ping host`, pod: openPing, files: files{"/usr/bin/busybox 0:0 755": binary}, want: "error capability-missing"},
		{script: `iptables -A INPUT -j DROP`, want: "error capability-missing NET_ADMIN"},
		{script: `echo 1 >/proc/sys/vm/max_map_count`, want: "error read-only-filesystem /proc/sys/vm/max_map_count"},
		{security: "privileged: true", script: `sysctl -w vm.max_map_count=262144; iptables -F`},
	})
}

func TestUnknownProgramDoesWhatIsDeclared(t *testing.T) {
	expect(t, []scenario{
		{script: `exec httpd -f -p 8080 -u app`, container: "ports: [{containerPort: 80}]", security: "capabilities: {drop: [NET_BIND_SERVICE]}"},
		{security: asApp, script: `unknown`, container: mountsSecret, pod: hasSecret("0400"), want: "error read-denied /secret/key"},
		{script: `cp /secret/key /tmp; exec gosu app unknown`, container: mountsSecret, pod: hasSecret("0400")},
		{security: asApp, script: `touch /data/a`, container: mountsClaim, pod: "volumes: [{name: data, hostPath: {path: /a, type: DirectoryOrCreate}}]", want: "warning write-denied /data/a"},
		{security: asApp, script: `unknown`, container: mountsClaim, pod: hasClaim + ", securityContext: {fsGroup: 1000}"},
		{security: asApp, script: `unknown --config=/etc/app.ini; sleep 1`, files: files{"/etc/app.ini 0:0 600": "a"}, want: "warning read-denied /etc/app.ini"},
		{security: bareRoot, script: `appd`, want: "warning capability-missing SETGID SETUID", files: files{"/usr/bin/appd 0:0 755": binary, "/etc/appd.conf": "User app"}},
		{security: asApp, script: `unknown /etc/a.cfg`, want: "warning write-denied /run/a.pid", files: files{"/etc/a.cfg": "pidfile = /run/a.pid"}},
		{security: bareRoot, script: `unknown -u app`, want: "warning capability-missing SETGID SETUID"},
		{security: asApp, script: `[ -n "$KEY" ] || exit 0; mkdir /a`, container: "env: [{name: KEY, valueFrom: {secretKeyRef: {name: key, key: key}}}]", want: "error write-denied /a"},
		{security: asApp, script: `mkdir /data/a || true; unknown & wait`, container: mountsClaim, pod: hasClaim, want: "warning write-denied /data"},
		{security: asApp, script: `sleep 1`, container: mountsClaim, pod: hasClaim},
	})
}

func TestTimeAcrossContainers(t *testing.T) {
	initially := func(script string) string {
		return hasClaim + `, securityContext: {fsGroup: 1000}, initContainers: [{name: init, image: "localhost/test:1", command: [sh, -ec, "` + script + `"], ` + mountsClaim + "}]"
	}
	const key = `[ -e /data/key ] || (umask 077; touch /data/key); ssh -i /data/key host`
	expect(t, []scenario{
		{security: asApp, script: `touch /data/a/x`, container: mountsClaim, pod: initially("mkdir /data/a"), want: "error workspace-conflict /data/a/x"},
		{security: asApp, script: `touch /data/a/x`, container: mountsClaim, pod: initially("mkdir -p /data/a; chmod g+w /data/a")},
		{security: asApp, script: `ls /data/a; touch /data/x`, container: mountsClaim, pod: initially("mkdir -p /data/a")},
		{security: asApp, script: `touch /data/a/x`, container: mountsClaim, pod: initially("mkdir /data/a; unknown"), want: "warning workspace-conflict /data/a/x"},
		{security: asApp, script: `cd /data/r/src; touch x`, container: mountsClaim, pod: initially("git clone url /data/r"), want: "error workspace-conflict /data/r/src/x"},
		{security: asApp, script: `git -C /data/r log`, container: mountsClaim, pod: initially("git clone url /data/r"), want: "error ownership-rejected /data/r"},
		{security: asApp, script: `git -c safe.directory='*' -C /data/r log`, container: mountsClaim, pod: initially("git clone url /data/r")},
		{security: asApp, script: `git -C /data/r log`, container: mountsClaim, pod: initially("git clone url /data/r"),
			files: files{"/lib/apk/db/installed": "C:x\nP:git\nV:2.26.3-r0\n"}},
		{security: asApp, script: key, container: mountsClaim, pod: hasClaim + ", securityContext: {fsGroup: 1000}", want: "error ownership-rejected /data/key"},
		{security: asApp, script: key, container: mountsClaim, pod: hasClaim + ", securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}"},
	})
}

func TestProgramsAreReadFromTheirConfiguration(t *testing.T) {
	const nginxConfig = "pid /tmp/nginx.pid; # listen 81;\r\nhttp {\r\n include sites/*;\r\n}\r\n"
	expect(t, []scenario{
		{security: asApp, script: `nginx`, files: files{"/etc/nginx/nginx.conf": nginxConfig, "/etc/nginx/sites/a": "server { listen [::]:80 default; }"}, want: "error port-denied 80"},
		{security: asApp, script: `PORT=8080 envsubst </etc/site >/tmp/site; nginx`,
			files: files{"/etc/nginx/nginx.conf": "include /tmp/site;", "/etc/site": "server { listen ${PORT}; }"}},
		{security: asApp, script: `sed s/8080/80/ /etc/site >/tmp/site; nginx -c /tmp/site`, files: files{"/etc/site": "server { listen 8080; }"}, want: "error port-denied 80"},
		{security: asApp, script: `envoy -c /etc/envoy.yaml`, want: "error port-denied 443",
			files: files{"/etc/envoy.yaml": "static_resources: {listeners: [{address: {socket_address: {port_value: 443}}}]}"}},
		{security: asApp, script: `traefik --entryPoints.web.address=:80`, want: "error port-denied 80"},
		{security: asApp, script: `redis-server --save '' --dir /etc`},
		{security: asApp, script: `redis-server /etc/redis.conf`, files: files{"/etc/redis.conf": "dir /run\n"}, want: "error write-denied /run"},
		{security: asApp, script: `mongod --dbpath /data --keyFile /secret/key`, container: mountsSecret, pod: hasSecret("0444"), want: "error ownership-rejected /secret/key"},
		{security: asApp, script: `mysqld`, files: files{"/etc/my.cnf": "[client]\ndatadir=/data\n[mysqld]\ndatadir = /run\n"}, want: "error write-denied /run"},
		{security: asApp, script: `etcd --data-dir /data/etcd; prometheus --storage.tsdb.path=/tsdb`, want: "error write-denied /tsdb"},
		{security: asAnyone, script: `cd /tmp; npm ci`, want: "error write-denied /.npm"},
		{security: asAnyone, script: `cd /tmp; HOME=/tmp npm ci; npm test; GOCACHE=/tmp/go go build`},
		{security: asApp, script: `apk add curl`, files: files{"/lib/apk/db/": ""}, want: "error write-denied /lib/apk/db"},
		{security: asApp, script: `prometheus --enable-feature=exemplar-storage --storage.tsdb.path=/tsdb`, want: "error write-denied /tsdb"},
		{security: asApp, script: `prometheus --enable-feature=agent; prometheus --agent`},
		{security: asApp, script: `prometheus`, files: files{"/etc/default/prometheus": "", "/var/lib/prometheus/ 1000:1000": ""}},
		{security: asApp, script: `nats-server -sd /store`},
		{security: readOnly, script: `nats-server -js`, want: "error read-only-filesystem /tmp/nats"},
		{security: asApp, script: `nats-server -c /etc/nats.conf`, files: files{"/etc/nats.conf": "jetstream {\n store_dir: /store\n}"}, want: "error write-denied /store"},
		{security: asApp, script: `php-fpm8.2`, want: "error write-denied /run/php.pid",
			files: files{"/usr/sbin/php-fpm8.2 0:0 755": binary, "/etc/php/8.2/fpm/php-fpm.conf": "[global]\npid = /run/php.pid"}},
		{security: asApp, script: `php-fpm`, want: "error port-denied 900", files: files{"/usr/local/etc/php-fpm.conf": "include=etc/php-fpm.d/*.conf",
			"/usr/local/etc/php-fpm.d/a.conf": "[www]\nlisten = /run/php.sock", "/usr/local/etc/php-fpm.d/z.conf": "[www]\nlisten = 900"}},
		{security: asApp, script: `cd /tmp; supervisord`, files: files{"/etc/supervisord.conf": "[unix_http_server]\nfile=/run/s.sock ; a socket"}, want: "error write-denied /run"},
		{security: asApp, script: `gradle build`, want: "warning write-denied /.gradle"},
		{security: asApp, script: `nginx -v; postgres --version; redis-server --help`},
	})
}

func TestManualListsEveryProgram(t *testing.T) {
	manual, err := os.ReadFile(testenv.Repository("docs", "prediction.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range programs.Names() {
		if !strings.Contains(string(manual), name) {
			t.Errorf("docs/prediction.md does not mention %s", name)
		}
	}
}

func TestBadInputLeavesOnlyThatContainerUnchecked(t *testing.T) {
	const other = `initContainers: [{name: other, image: "localhost/test:1", command: [mkdir, /a], securityContext: {runAsUser: 1000}}]`
	for script, reason := range map[string]string{
		`while :; do :; done`: "does not end within the limit",
		`if then`:             "cannot be parsed",
		`/again`:              "deeper than the limit",
		`cat /loop`:           "loop of links",
	} {
		s := scenario{script: script, pod: other}
		result := run(t, checker(writeImage(t, files{"/again 0:0 755": "#!/bin/sh\nexec /again\n", "/loop": "-> loop"})), s.manifests())
		if got := summary(result); !strings.HasPrefix(got, "error write-denied /a\nunchecked: ") || !strings.Contains(got, reason) || !result.Unchecked[0].Blocking {
			t.Errorf("%s: got %s", script, got)
		}
	}
}

func TestDamagedLayerLeavesOnlyThatContainerUnchecked(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"truncated": func(blob []byte) []byte { return blob[:len(blob)/2] },
		"corrupt":   func(blob []byte) []byte { blob[len(blob)/2]++; return blob },
		"empty":     func([]byte) []byte { return nil },
	} {
		damaged := newImage(t, files{"/etc/motd": "this layer is in no other image"})
		dir := imagetest.Layout(t, map[string]v1.Image{"localhost/test:1": damaged, "localhost/sound:1": newImage(t, nil)})
		described, err := damaged.Manifest()
		if err != nil {
			t.Fatal(err)
		}
		file := filepath.Join(dir, "blobs", "sha256", described.Layers[1].Digest.Hex)
		blob, err := os.ReadFile(file)
		err = cmp.Or(err, os.WriteFile(file, damage(blob), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		s := scenario{security: asApp, script: `mkdir /b`, pod: `initContainers: [{name: other, image: "localhost/sound:1", command: [mkdir, /a], securityContext: {runAsUser: 1000}}]`}
		result := run(t, checker(dir), s.manifests())
		if got := summary(result); !strings.HasPrefix(got, "error write-denied /a\nunchecked: ") || len(result.Unchecked) != 1 ||
			!result.Unchecked[0].Blocking || result.Unchecked[0].Container != "app" || !strings.Contains(got, "layer") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestFindingPointsIntoTheManifestAndHoldsNoSecret(t *testing.T) {
	result := run(t, checker(writeImage(t, nil)), `apiVersion: tekton.dev/v1
kind: Task
metadata: {name: build}
spec:
  params: [{name: given-later}]
  steps:
  - name: build
    image: localhost/test:1
    env: [{name: KEY, valueFrom: {secretKeyRef: {name: key, key: key}}}]
    securityContext: {runAsUser: 1000}
    script: |
      echo $(params.given-later)
      touch "/$KEY"
      true && mkdir /a
`+claim)
	if got := summary(result); got != "error write-denied /a" {
		t.Fatalf("got %s", got)
	}
	if at := result.Findings[0].Because[0].At.String(); at != "/app.yaml:14:15" {
		t.Errorf("the failing command is at %s", at)
	}
}

func FuzzScriptsAndConfiguration(f *testing.F) {
	f.Add(`nginx -c /tmp/c; haproxy -f /tmp/c; apache2 -f /tmp/c; redis-server /tmp/c; envoy -c /tmp/c`, "http { server { listen 80; } }\n<IfModule a>\nbind :1 crt\n[a]\nb = 'c'")
	f.Add(`find / -maxdepth 1 \( -name 't*' -o ! -perm -2 \) -exec chmod -R g=u {} +; sed -i 's/\(a\)/\1&/g' /tmp/c; cut -d: -f2 /tmp/c | xargs -I{} cp -a {} /tmp`, "a:/etc")
	c := checker(writeImage(f, nil))
	f.Fuzz(func(t *testing.T, script, config string) {
		value, _ := json.Marshal(config)
		s := scenario{script: `echo "$C" >/tmp/c; ` + script, container: `env: [{name: C, value: ` + string(value) + `}]`}
		if strings.ContainsFunc(script+config, func(r rune) bool { return r > '~' }) {
			t.Skip("YAML would refuse some of these")
		}
		if got := summary(run(t, c, s.manifests())); strings.Contains(got, "runtime error") {
			t.Error(got)
		}
	})
}

func TestUtilitiesNeedWhatTheRealOnesDo(t *testing.T) {
	shared := files{"/shared/ 0:0 777": "", "/src/a 0:0 444": "a", "/src/private 7:7 600": "a"}
	expect(t, []scenario{
		{security: asApp, files: shared, script: "tar -cf - -C /etc . | tar -xf - -C /shared", want: "error write-denied /shared"},
		{security: asApp, files: shared, script: "tar -cf - -C /etc passwd | tar -xf - -C /shared"},
		{security: asApp, files: shared, script: "tar -czf /tmp/backup.tgz /src", want: "error read-denied /src/private"},
		{security: asApp, files: shared, script: "tar -czf /tmp/backup.tgz --exclude private /src"},
		{security: asApp, files: shared, script: "tar -xf /tmp/any.tar -C /src", want: "error write-denied /src"},
		{security: asApp, files: shared, script: "rsync -a /etc/ /shared/", want: "error write-denied /shared"},
		{security: asApp, files: shared, script: "rsync -rl /etc/ /shared/"},
		{security: asApp, files: shared, script: "cp /src/a /tmp/a; echo more >>/tmp/a", want: "error write-denied /tmp/a"},
		{security: asApp, files: shared, script: "cp --no-preserve=mode /src/a /tmp/a; echo more >>/tmp/a"},
		{security: asApp, script: "unknown; mv built /tmp/tool; /tmp/tool"},
		{security: asApp, script: "openssl req -new -keyout /etc/tls.key -out /tmp/tls.crt", want: "error write-denied /etc/tls.key"},
		{security: readOnly, script: "echo x >/tmp/state.$RANDOM", want: "error read-only-filesystem /tmp"},
		{security: asApp, script: "echo x >/home/$RANDOM/state"},
		{security: readOnly, script: "setcap cap_ipc_lock=+ep /usr/bin/unknown", want: "error read-only-filesystem /usr/bin/unknown"},
		{security: asApp, files: files{"/data/lost+found/ 0:0 700": ""}, script: "rm -rf /data/*"},
		{script: "find /secret/.. -xdev -name key -exec chown app {} +", container: mountsSecret, pod: hasSecret("0644")},
		{
			script: "sed -i s/a/b/ /etc/key", want: "error read-only-filesystem /etc/key",
			container: "volumeMounts: [{name: key, mountPath: /etc/key, subPath: key}]", pod: hasSecret("0644"),
		},
	})
}

func TestAccountsThatAScriptChanges(t *testing.T) {
	expect(t, []scenario{
		{script: "useradd -u 2000 new; gosu new touch /data/x", want: "error write-denied /data/x"},
		{script: "useradd -m -u 2000 new; gosu new touch /home/new/x"},
		{script: "usermod -o -u 2000 app; gosu app touch /data/x", want: "error write-denied /data/x"},
		{script: "usermod -o -u 2000 app; groupmod -o -g 2000 app; chown app /data; gosu app touch /data/x /home/app/x"},
		{script: "groupadd -g 5 disk; usermod -aG disk app; gosu app touch /srv/x", files: files{"/srv/ 0:5 775": ""}},
		{script: "usermod -o -u $(unknown) app; gosu app touch /etc/x"},
	})
}

func TestTheLogBelongsToTheContainersUser(t *testing.T) {
	expect(t, []scenario{
		{script: "gosu app sh -c 'echo x >/dev/stderr'", want: "error write-denied /proc/1/fd/2"},
		{script: "gosu app sh -c 'echo x >&2'"},
		{script: "gosu app sh -c 'echo x >/dev/stdout' | cat"},
		{script: "chown app /proc/$$$$/fd/2; gosu app sh -c 'echo x >/dev/stderr'"},
		{security: asApp, script: "chown app /dev/stdout; echo x >/dev/stdout"},
	})
}

func TestATrapMayHideAFailure(t *testing.T) {
	expect(t, []scenario{
		{security: asApp, script: "trap 'exit 0' EXIT; touch /x", want: "warning write-denied /x"},
		{security: asApp, script: "trap 'rm -f /tmp/lock' EXIT; touch /x", want: "error write-denied /x"},
	})
}
