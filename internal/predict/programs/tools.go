package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/node/kernel"
)

func buildTools() []definition {
	const (
		inImage  = "install the packages when the image is built"
		needHome = "set HOME to a writable folder, such as an emptyDir"
		builds   = "which base image and instructions the Dockerfile has"
	)
	return []definition{
		{
			names: "apt-get apt", verbs: "update install upgrade dist-upgrade",
			options: table{"-o": "option", "-t": "-"},
			needs: []need{
				writesIn("/var/lib/apt/lists").unless("option").says("E: List directory /var/lib/apt/lists/partial is missing. - Acquire ({error})").fixedBy(inImage),
				requires(kernel.SetGID|kernel.SetUID, "download as user _apt").asRoot().unless("option").says("E: setgroups 65534 failed - setgroups ({error})"),
			},
		},
		{
			names: "apk", verbs: "add del update upgrade",
			options: table{"-p": "root", "--root": "root", "-X": "-", "--repository": "-"},
			needs:   []need{writesIn("/lib/apk/db").unless("root").says("ERROR: Unable to lock database: {error}").fixedBy(inImage)},
		},
		{
			names: "dnf yum microdnf", launcher: byPython, verbs: "install update upgrade",
			options: table{"--installroot": "root"},
			needs: []need{
				insistsOnRoot().unless("root").says("Error: This command has to be run with superuser privileges").fixedBy(inImage),
				writesIn("/var/lib/rpm").unless("root").says("Error: cannot open Packages database in {path}").fixedBy(inImage),
			},
		},
		{
			names: "pip", launcher: byPython, verbs: "install",
			options:     table{"-t": "target", "--target": "target", "--prefix": "target", "--root": "target", "--user": "user=yes", "-r": "-"},
			environment: table{"PIP_TARGET": "target", "PYTHONUSERBASE": "base"},
			defaults:    table{"base": "${HOME}/.local"},
			// pip falls back on the user's folder where it cannot write beside itself.
			adjust: func(in *instance) {
				if in.Task.Access(path.Join(in.Program.Path, "../../lib"), kernel.Write).Refused() {
					in.set("user", "yes")
				}
			},
			needs: []need{
				keeps("${target}"),
				keeps("${base}").when("user").unless("target").says("ERROR: Could not install packages due to an OSError: {error}: '{path}'").fixedBy(needHome),
			},
		},
		{
			names: "npm", launcher: byNode, verbs: "install i ci",
			options:     table{"--cache": "cache", "--prefix": "prefix", "-g": "global=yes", "--global": "global=yes"},
			environment: table{"npm_config_cache": "cache", "NPM_CONFIG_CACHE": "cache"},
			defaults:    table{"cache": "${HOME}/.npm", "prefix": ".", "config": ".npmrc"}, syntax: directives(""),
			needs: []need{
				keeps("${cache}").says("npm error EACCES: {error}, mkdir '{path}'").fixedBy(needHome + ", or npm_config_cache"),
				keeps("${prefix}/node_modules").unless("global").says("npm error EACCES: {error}, mkdir '{path}'"),
			},
		},
		{
			names: "yarn pnpm", launcher: byNode, verbs: "install",
			options: table{"--cwd": "folder", "-C": "folder", "--dir": "folder"}, defaults: table{"folder": "."},
			needs: []need{keeps("${folder}/node_modules").dependsOn("whether the project keeps its packages in node_modules").says("error Error: EACCES: {error}, mkdir '{path}'")},
		},
		{
			names: "mvn", launcher: byShell, idle: "-v",
			options: table{"-f": "pom", "--file": "pom", "-s": "settings", "--settings": "settings", "-Dmaven.repo.local": "repository", "-Duser.home": "home"},
			adjust:  adjustMaven,
			needs: []need{
				keeps("${repository}").says("Could not create local repository at {path}").fixedBy("pass -Dmaven.repo.local with a writable folder"),
				keeps("target").when("builds").unless("pom").dependsOn("whether the project builds in target").says("Cannot create resource output directory: {path}"),
			},
		},
		{
			names: "gradle", launcher: byShell, idle: "-v",
			options:     table{"-g": "home", "--gradle-user-home": "home", "-p": "project", "--project-dir": "project", "--project-cache-dir": "project"},
			environment: table{"GRADLE_USER_HOME": "home"},
			needs: []need{
				keeps("${home}").unconfirmed().says("Failed to load native library 'libnative-platform.so'"),
				keeps(".gradle").unless("project").unconfirmed().says("Failed to create directory '{path}'"),
			},
		},
		{
			names: "go", verbs: "build test vet install run generate",
			environment: table{"GOCACHE": "cache", "XDG_CACHE_HOME": "caches"},
			defaults:    table{"caches": "${HOME}/.cache", "cache": "${caches}/go-build"},
			needs:       []need{keeps("${cache}").says("failed to initialize build cache at {path}: mkdir {path}: {error}").fixedBy(needHome + ", or GOCACHE")},
		},
		{
			names: "git-init", options: table{"-path": "path", "--path": "path"},
			needs: []need{keeps("${path}/.git").says("Error running git [init]: {path}: {error}"), keeps("${path}")},
		},
		{
			names: "executor", idle: "version", // kaniko
			adjust: func(in *instance) {
				if !strings.HasPrefix(in.Program.Path, "/kaniko/") {
					in.needs, in.genuine = nil, false
				}
			},
			needs: []need{
				writesIn("/").dependsOn(builds).says("error building image: failed to get filesystem from image: {error}").fixedBy("run kaniko as root on a writable root file system"),
				requires(kernel.Chown|kernel.DACOverride|kernel.FOwner, "unpack the base image over its own root").dependsOn(builds).
					says("error building image: failed to get filesystem from image: chown: operation not permitted"),
			},
		},
		{
			names: "buildah podman", verbs: "bud build from",
			options: table{"--storage-driver": "-", "--root": "root"},
			needs: []need{
				requires(kernel.SetFCap, "map root into a user namespace").asRoot().dependsOn("whether the node's kernel is 5.12 or later").
					says("error writing to /proc/PID/uid_map: operation not permitted"),
				keeps("/var/lib/containers/storage").asRoot().unless("root").dependsOn("whether a storage.conf names another folder").says("mkdir {path}: {error}"),
			},
		},
		{
			names: "dockerd buildkitd", idle: "-v",
			needs: []need{
				requires(kernel.SysAdmin, "mount file systems and make namespaces").asRoot().
					says("mount: permission denied (are you root?)").fixedBy("run it privileged, or use a builder that needs no daemon"),
			},
		},
	}
}

// adjustMaven finds the local repository. Java takes the home from /etc/passwd, not from HOME.
func adjustMaven(in *instance) {
	account, _ := in.Self()
	home := cmp.Or(in.get("home"), account.Home)
	options := in.Getenv("MAVEN_OPTS") + in.Getenv("MAVEN_ARGS") + in.Getenv("JAVA_TOOL_OPTIONS") + in.get("settings")
	if in.get("repository") == "" && home != "" && options == "" && !in.Exists(home+"/.m2/settings.xml") {
		in.set("repository", home+"/.m2/repository")
	}
	if slices.ContainsFunc(in.Args, func(arg string) bool { return among(arg, "compile test package verify install deploy") }) {
		in.set("builds", "yes")
	}
}
