package programs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

// httpd is BusyBox's or Apache's.
func httpd(p *process) status {
	args := parseArgs(p, "p h u c r")
	if !isBusybox(p) && !args.has("p u") && args.get("h") == "" {
		return apache().run(p)
	}
	return definition{
		adjust: func(in *instance) {
			in.set("home", cmp.Or(args.get("h"), p.Task.Dir))
			in.set("user", args.get("u"))
			if !args.has("i") && (args.has("p") || in.genuine) {
				in.set("port", cmp.Or(args.get("p"), "80"))
			}
		},
		needs: []need{
			does("${home}", func(in *instance, home string) status { return in.Enter(home) }).says("httpd: can't change directory to '{path}': {error}"),
			binds("${port}").says("httpd: bind: {error}"),
			becomes("${user}"),
		},
	}.run(p)
}

func apache() definition {
	return definition{
		names: "apache2", idle: "-v -V -t -l -L -M -S -h",
		options:  table{"-f": "config", "-d": "serverroot"},
		defaults: table{"config": "/etc/apache2/apache2.conf|/etc/httpd/conf/httpd.conf|/etc/apache2/httpd.conf|/usr/local/apache2/conf/httpd.conf"},
		syntax:   apacheSyntax,
		adjust: func(in *instance) {
			if in.Exists("/usr/local/apache2/logs") && in.get("pidfile") == "" && !in.incomplete {
				in.set("pidfile", "/usr/local/apache2/logs/httpd.pid")
			}
			in.set("logs", slices.Concat(in.all("errorlog"), in.all("customlog"))...)
			in.drop("logs", func(value string) bool { return strings.HasPrefix(value, "|") || strings.HasPrefix(value, "syslog") })
			in.resolve(apacheRoot(in), "logs pidfile sslcertificatekeyfile")
		},
		needs: []need{
			reads("@sslcertificatekeyfile").says("SSLCertificateKeyFile: file '{path}' does not exist or is empty"),
			binds("@listen").says("(13){error}: AH00072: make_sock: could not bind to address 0.0.0.0:{port}"),
			writes("@logs").says("{error}: AH00091: could not open error log file {path}"),
			creates("${pidfile}").says("{error}: AH00099: could not create the pid file in {path}"),
			does("${user}", apacheStepsDown).asRoot().says("{error}: AH02162: setuid: unable to change to uid"),
		},
	}
}

// apacheStepsDown logs a failure to switch groups, and then serves as root.
func apacheStepsDown(in *instance, user string) status {
	account, groups, known := in.account(user)
	if !known || in.Task.SetGroups(groups) != nil {
		return dryrun.Success
	}
	return in.SetUID(account.UID)
}

func apacheRoot(in *instance) string { return cmp.Or(in.get("serverroot"), path.Dir(in.get("config"))) }

// apacheSyntax leaves out the blocks for modules that are not loaded, and all other conditional ones.
func apacheSyntax(in *instance, _, text string) {
	var active []bool
	for line := range strings.Lines(text) {
		parts := words(os.Expand(line, func(name string) string {
			return cmp.Or(in.get("define "+strings.ToLower(name)), in.Getenv(name), dryrun.Unknown)
		}))
		if len(parts) == 0 {
			continue
		}
		switch name := strings.ToLower(parts[0]); {
		case strings.HasPrefix(name, "</if"):
			active = active[:max(0, len(active)-1)]
		case strings.HasPrefix(name, "<if"):
			active = append(active, name == "<ifmodule" && apacheHasModule(in, strings.TrimSuffix(last(parts), ">")))
		case slices.Contains(active, false) || len(parts) < 2:
		case name == "include" || name == "includeoptional":
			in.include(apacheRoot(in)+"/.", parts[1])
		case name == "define":
			in.file.add("define "+parts[1], last(parts))
		default:
			in.addDirective("", parts)
		}
	}
}

func apacheHasModule(in *instance, module string) bool {
	module, negated := strings.CutPrefix(module, "!")
	if name, isFile := strings.CutSuffix(module, ".c"); isFile {
		module = strings.TrimPrefix(name, "mod_") + "_module"
	}
	return (among(module, "unixd_module log_config_module") || slices.Contains(in.all("loadmodule"), module)) != negated
}
