package predict_test

import (
	"maps"
	"testing"
)

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

const python = "#!/usr/bin/unknown\n"

func TestOsixiasLauncher(t *testing.T) {
	const start = "/container/tool/run"
	image := files{
		start + " 0:0 755":                             python,
		"/container/environment/99/default.yaml":       "PORT: 389\nSKIP: false\nDATA: /srv\n",
		"/container/environment/99/first.startup.yaml": "FIRST: /first\n",
		"/container/service/app/startup.sh 0:0 755":    "#!/bin/bash -e\n[ \"${SKIP,,}\" = true ] || chown app $DATA\nls $CONTAINER_SERVICE_DIR/app\n",
		"/container/service/app/process.sh 0:0 755":    "#!/bin/bash -e\n[ -z \"$FIRST\" ] || mkdir /proc/x\nexec slapd -h ldap://:$PORT -u app\n",
		"/container/service/unused/startup.sh 0:0 644": "#!/bin/sh\nmkdir /proc/x\n",
		"/srv/": "",
	}
	const cured = "capabilities: {drop: [ALL], add: [DAC_OVERRIDE, SETGID, SETUID]}"
	expect(t, []scenario{
		{script: start, files: image},
		{script: start + " --copy-service", files: image},
		{script: start, files: image, security: bareRoot,
			want: "error capability-missing /container/run/environment DAC_OVERRIDE /srv CHOWN 389 NET_BIND_SERVICE SETGID SETUID"},
		{script: start, files: image, security: cured, container: `env: [{name: SKIP, value: "true"}, {name: PORT, value: "1389"}]`},
		{script: start + " -s -p sleep 1", files: image, security: cured},
		{script: start, files: image, security: readOnly, want: "error read-only-filesystem /container/run /srv"},
	})
}

func TestPhusionsLauncherAndRunit(t *testing.T) {
	image := files{
		"/usr/sbin/my_init 0:0 755": python, "/usr/sbin/setuser 0:0 755": python, "/usr/bin/runsvdir 0:0 755": binary,
		"/etc/container_environment/DATA": "/srv\n", "/srv/": "",
		"/etc/my_init.d/10 0:0 755":    "#!/bin/sh -e\nchown app $DATA\n",
		"/etc/service/app/run 0:0 755": "#!/bin/sh\nexec setuser app memcached\n",
		"/etc/service/off/run 0:0 755": "#!/bin/sh\nexec memcached\n", "/etc/service/off/down": "",
	}
	expect(t, []scenario{
		{script: "my_init", files: image},
		{script: "my_init", files: image, security: bareRoot, want: "error capability-missing /srv CHOWN SETGID SETUID"},
		{script: "runsvdir /etc/service", files: image, security: readOnly, want: "error read-only-filesystem /etc/service/app/supervise"},
	})
}

func TestWhatSupervisordStarts(t *testing.T) {
	image := func(programs string) files {
		return files{
			"/etc/supervisord.conf": "[supervisord]\nlogfile=/dev/null ; none\n[include]\nfiles = none/*.conf\n  conf.d/*.conf\n", "/etc/conf.d/a.conf": programs,
		}
	}
	const cache, helper = "[program:cache]\ncommand=memcached -p %(ENV_PORT)s\n", "[program:helper]\ncommand=sh -c 'mkdir $D'\nenvironment=A=1,D=\"/a\"\n"
	expect(t, []scenario{
		{security: asApp, script: "PORT=80 supervisord", files: image(cache), want: "error port-denied 80"},
		{security: asApp, script: "PORT=80 supervisord", files: image(cache + "autostart=false\n")},
		{security: asApp, script: "PORT=8080 supervisord", files: image(cache + "user=app\n")},
		{security: bareRoot, script: "PORT=8080 supervisord", files: image(cache + "user=app\n"), want: "error capability-missing SETGID SETUID"},
		{security: asApp, script: "PORT=8080 supervisord", files: image(cache + helper), want: "warning write-denied /a"},
		{script: "supervisord", files: image("[program:a]\ncommand=redis-server --dir /run\nuser=app\n[program:b]\ncommand=chown app /run\n")},
		{security: bareRoot, script: "supervisord", files: image("[program:a]\ncommand=unknown\nuser=app\n[program:b]\ncommand=cron -f\n"), want: "error capability-missing SETGID SETUID"},
		{security: bareRoot, script: "supervisord", files: image("[program:a]\ncommand=unknown\nuser=app\n[program:b]\ncommand=unknown\n"), want: "warning capability-missing SETGID SETUID"},
		{security: asApp, script: "supervisord", files: image(helper), want: "error write-denied /a"},
	})
}

func TestDebiansHelpers(t *testing.T) {
	image := files{"/usr/bin/run-parts 0:0 755": binary, "/usr/bin/start-stop-daemon 0:0 755": binary, "/hooks/a.old 0:0 755": "#!/bin/sh\nmkdir /old\n"}
	expect(t, []scenario{
		{security: asApp, script: "run-parts /hooks", files: image},
		{security: asApp, script: "run-parts /hooks", files: with(image, files{"/hooks/a 0:0 755": "#!/bin/sh\nmkdir /a\n"}), want: "error write-denied /a"},
		{security: bareRoot, script: "start-stop-daemon --start --chuid app --exec /usr/bin/memcached -- -p 8080", files: image, want: "error capability-missing SETGID SETUID"},
		{security: asApp, script: "start-stop-daemon -S -b -p /tmp/p -x /usr/bin/memcached -- -p 80; sleep 1; test -f /tmp/p", files: image, want: "error port-denied 80"},
	})
}

func TestS6Overlay(t *testing.T) {
	const start, definitions = `exec s6-overlay-suexec ' /preinit' '' /stage0`, "/etc/s6-overlay/s6-rc.d/"
	image := files{
		"/preinit 0:0 755":              "#!/bin/sh -e\neval $(s6-overlay-stat /run)\n[ $UID = $uid ] || exit 100\ns6-mkdir /run/s6\n",
		"/usr/bin/with-contenv 0:0 755": python, "/srv/": "",
		definitions + "user/contents.d/app": "", definitions + "user/type": "bundle",
		definitions + "app/type": "longrun\n", definitions + "app/dependencies.d/own": "",
		definitions + "app/run":  "#!/usr/bin/with-contenv bash\nexec s6-notifyoncheck -d -c check s6-setuidgid app redis-server --dir $DATA\n",
		definitions + "own/type": "oneshot\n", definitions + "own/up": "# prepares\n/own\n",
		"/own 0:0 755": "#!/bin/sh\nprintf /srv >/run/s6/container_environment/DATA\n[ -n \"$SKIP\" ] || chown app /srv\n",
	}
	for _, name := range []string{"overlay-suexec", "overlay-stat", "mkdir", "notifyoncheck", "setuidgid"} {
		image["/usr/bin/s6-"+name+" 0:0 755"] = binary
	}
	bare := maps.Clone(image)
	delete(bare, definitions+"user/contents.d/app")
	hook := with(image, files{"/etc/cont-init.d/a 0:0 755": "#!/bin/sh\nmkdir /data/a\n"})
	const noOverride = "capabilities: {drop: [DAC_OVERRIDE]}"
	expect(t, []scenario{
		{script: start, files: image},
		{script: "SKIP=1 " + start, files: image, want: "error write-denied /srv"},
		{script: start, files: image, security: bareRoot, want: "error capability-missing /srv CHOWN SETGID SETUID"},
		{script: start, files: image, security: readOnly, want: "error read-only-filesystem /run/s6 /srv"},
		{script: start, files: bare, security: asApp, want: "error ownership-rejected /run"},
		{script: start, files: hook, security: noOverride, want: "warning capability-missing /data/a DAC_OVERRIDE"},
		{script: "S6_BEHAVIOUR_IF_STAGE2_FAILS=2 " + start, files: hook, security: noOverride, want: "error capability-missing /data/a DAC_OVERRIDE"},
		{
			script: "/init", security: bareRoot, want: "error capability-missing SETGID SETUID",
			files: with(image, files{"/init 0:0 755": python, "/etc/s6/init/init-stage1": "", "/own 0:0 755": "#!/bin/sh\n"}),
		},
	})
}
