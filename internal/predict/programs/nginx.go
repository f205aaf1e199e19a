package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/predict/dryrun"
)

func nginx() definition {
	return definition{
		names: "nginx nginx-debug openresty", idle: "-v -V -s -h -?",
		options:  table{"-c": "config", "-g": "global", "-p": "prefix", "-t": "test=yes", "-T": "test=yes"},
		defaults: table{"config": "/opt/bitnami/nginx/conf/nginx.conf|/usr/local/openresty/nginx/conf/nginx.conf|/etc/nginx/nginx.conf"},
		syntax:   nginxSyntax,
		adjust:   adjustNginx,
		needs: []need{
			reads("@ssl_certificate_key").says(`nginx: [emerg] cannot load certificate key "{path}": {error}`),
			does("@temporary", nginxFolder).says(`nginx: [emerg] mkdir() "{path}" failed ({error})`),
			gives("@temporary", "${user}").says(`nginx: [emerg] chown("{path}") failed ({error})`),
			writes("@logs").says(`nginx: [emerg] open() "{path}" failed ({error})`),
			binds("@listen").says("nginx: [emerg] bind() to 0.0.0.0:{port} failed ({error})"),
			writes("${pid}").says(`nginx: [emerg] open() "{path}" failed ({error})`),
			becomes("${user}").asRoot().unless("test").limps().says("[emerg] setgid or setuid failed ({error}); worker process exited with fatal code 2"),
		},
	}
}

// nginxSyntax reads directives that end in a semicolon, in any block.
func nginxSyntax(in *instance, _, text string) {
	var statement strings.Builder
	end := func(opensBlock bool) {
		switch parts := words(statement.String()); {
		case len(parts) == 0:
		case parts[0] == "include" && len(parts) == 2:
			in.include(in.get("config"), parts[1])
		case opensBlock:
			in.file.add(parts[0]+" block", "yes")
		case len(parts) > 1:
			in.addDirective("", parts)
		}
		statement.Reset()
	}
	quote := byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
		case quote != 0:
			if quote == c {
				quote = 0
			}
			statement.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
			statement.WriteByte(c)
		case c == '#':
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment)
			statement.WriteByte(' ')
		case c == ';' || c == '{' || c == '}':
			end(c == '{')
		case c == '\n':
			statement.WriteByte(' ')
		default:
			statement.WriteByte(c)
		}
	}
}

// An nginxBuild holds the paths that a packager compiled in.
type nginxBuild struct {
	marker, user, prefix string
	temporary            string // with %s for the module
	body                 string
}

func nginxBuildOf(in *instance) nginxBuild {
	for _, build := range []nginxBuild{
		{"/usr/sbin/nginx-debug", "nginx", "/etc/nginx", "/var/cache/nginx/%s_temp", "client"},    // nginx.org
		{"/var/lib/nginx/tmp", "nginx", "/var/lib/nginx", "/var/lib/nginx/tmp/%s", "client_body"}, // Alpine, Red Hat
		{"/var/lib/nginx", "nobody", "/usr/share/nginx", "/var/lib/nginx/%s", "body"},             // Debian
	} {
		if in.genuine && in.Program.Path == "/usr/sbin/nginx" && in.Exists(build.marker) || in.Program.Path == build.marker {
			return build
		}
	}
	return nginxBuild{user: "nobody", prefix: dryrun.Unknown}
}

func adjustNginx(in *instance) {
	nginxSyntax(in, "", in.get("global"))
	build, serves := nginxBuildOf(in), in.enabled("http block")
	var temporary []string
	for _, module := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		given := in.all(module + "_temp_path")
		if len(given) == 0 && serves && build.temporary != "" {
			given = []string{strings.Replace(build.temporary, "%s", strings.Replace(module, "client_body", build.body, 1), 1)}
		}
		temporary = slices.Concat(temporary, given, in.all(module+"_cache_path"))
	}
	in.set("temporary", temporary...)

	logs := slices.Concat(in.all("error_log"), in.all("access_log"))
	if build.temporary != "" && !in.incomplete {
		in.set("pid", cmp.Or(in.get("pid"), "/run/nginx.pid"))
		if serves && in.get("access_log") == "" {
			logs = append(logs, "/var/log/nginx/access.log")
		}
	}
	in.set("logs", logs...)
	for _, name := range []string{"logs", "ssl_certificate_key"} {
		in.drop(name, func(value string) bool { return among(value, "off stderr") || strings.ContainsAny(value, "$:") })
	}
	in.resolve(cmp.Or(in.get("prefix"), build.prefix), "temporary logs pid")
	in.resolve(path.Dir(in.get("config")), "ssl_certificate_key")

	if in.get("listen") == "" && in.enabled("server block") && !in.incomplete && in.UID() == 0 {
		in.set("listen", "80")
	}
	in.set("group", in.get("user 2"))
	if len(in.file) > 0 {
		in.set("user", cmp.Or(in.get("user"), build.user))
	}
}

func nginxFolder(in *instance, folder string) status {
	if in.Exists(folder) {
		return dryrun.Success
	}
	return in.Mkdir(folder, 0o700)
}
