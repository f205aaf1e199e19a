package links

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// A call is one run of kubectl or oc. A word that a variable decides is placeholder.Unknown.
type call struct {
	words []string
	at    manifest.Position
	// conditional is true unless the script is sure to get there.
	conditional bool
}

// otherIdentities are signs that a container may call as someone else than its account, or call another cluster.
var otherIdentities = []string{"kubeconfig", ".kube", " login", "--token", "--server", "--context", "--as", "get-credentials", " config ", "oc project", "alias "}

func callsOf(container *workload.Container) []call {
	var calls []call
	read := func(text string, at manifest.Position) {
		if !strings.Contains(text, "kubectl") && !strings.Contains(text, "oc ") {
			return
		}
		if file, err := syntax.NewParser().Parse(strings.NewReader(text), ""); err == nil {
			for _, statement := range file.Stmts {
				calls = append(calls, callsIn(statement, at, false)...)
			}
		}
	}
	if container.Tree.Get("command").IsEmpty() && container.Script == nil {
		return nil
	}
	holder := cmp.Or(container.Written, container.Tree)
	for _, script := range scriptsIn(holder, container.Script != nil) {
		if script.language == shellText {
			read(script.text, script.field.At)
		}
	}
	if words := slices.Concat(container.Tree.Get("command").Strings(), container.Tree.Get("args").Strings()); len(words) > 0 && isClient(words[0]) {
		calls = append(calls, call{words: words, at: container.Tree.Nearest("command")})
	}
	isOther := func(node *manifest.Node) bool {
		text := strings.ToLower(node.Text)
		return slices.ContainsFunc(otherIdentities, func(sign string) bool { return strings.Contains(text, sign) })
	}
	if len(calls) == 0 || container.Tree.Find(isOther) != nil || holder.Find(isOther) != nil {
		return nil
	}
	return calls
}

func isClient(program string) bool {
	return path.Base(program) == "kubectl" || path.Base(program) == "oc"
}

// callsIn leaves out the calls whose failure the script tests for, and those of functions, which may never run.
func callsIn(statement *syntax.Stmt, at manifest.Position, conditional bool) []call {
	var calls []call
	within := func(statements []*syntax.Stmt, conditional bool) {
		for _, inner := range statements {
			calls = append(calls, callsIn(inner, at, conditional)...)
		}
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		words := make([]string, len(command.Args))
		for i, word := range command.Args {
			words[i] = literal(word.Parts)
		}
		if len(words) > 0 && isClient(words[0]) && !statement.Negated {
			calls = append(calls, call{words, at, conditional})
		}
		syntax.Walk(command, func(node syntax.Node) bool {
			inner, isSubstitution := node.(*syntax.CmdSubst)
			if isSubstitution {
				within(inner.Stmts, conditional)
			}
			return !isSubstitution
		})
	case *syntax.BinaryCmd:
		if command.Op != syntax.OrStmt {
			within([]*syntax.Stmt{command.X}, conditional)
		}
		within([]*syntax.Stmt{command.Y}, conditional || command.Op == syntax.OrStmt)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			within(branch.Then, true)
		}
	case *syntax.ForClause:
		within(command.Do, true)
	case *syntax.WhileClause:
		within(command.Do, true)
	case *syntax.Block:
		within(command.Stmts, conditional)
	case *syntax.Subshell:
		within(command.Stmts, conditional)
	}
	return calls
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteString(placeholder.Unknown)
		}
	}
	return text.String()
}

// A request is what a call asks of the API server.
type request struct {
	actions []cluster.Action
	// namespace is "" for a request across the cluster.
	namespace string
	// debugsNode is true of `oc debug node/NAME`, which makes a privileged pod.
	debugsNode bool
}

var (
	// plainFlags take no value, and valueFlags take one. After any other the rest of the line cannot be read.
	plainFlags = strings.Fields("--overwrite --all --ignore-not-found --no-headers --force --wait --watch -w -i -t -it --show-labels -A --all-namespaces")
	valueFlags = strings.Fields("-n --namespace -o --output -l --selector -p --patch --type -c --container --for --timeout --replicas --field-selector --from-literal --from-file --patch-file --sort-by --template")

	shortNames = map[string]string{
		"cm": "configmap", "ns": "namespace", "po": "pod", "svc": "service", "sa": "serviceaccount", "no": "node", "pvc": "persistentvolumeclaim", "pv": "persistentvolume",
		"deploy": "deployment", "ds": "daemonset", "sts": "statefulset", "rs": "replicaset", "cj": "cronjob", "ing": "ingress", "crd": "customresourcedefinition", "sc": "storageclass",
	}
	// verbsOf gives the verbs that a command uses on a named object.
	verbsOf = map[string][]string{
		"get": {"get"}, "describe": {"get"}, "delete": {"delete"}, "create": {"create"},
		"patch": {"get", "patch"}, "label": {"get", "patch"}, "annotate": {"get", "patch"}, "restart": {"get", "patch"},
	}
)

// arguments parts a call's words into those that are no flags, and its flags. It returns false if it cannot tell them apart.
func (c call) arguments() (plain []string, flags map[string]string, ok bool) {
	flags = map[string]string{}
	for rest := c.words[1:]; len(rest) > 0 && rest[0] != "--"; rest = rest[1:] {
		name, value, joined := strings.Cut(rest[0], "=")
		switch {
		case !strings.HasPrefix(name, "-"):
			plain = append(plain, rest[0])
		case len(name) > 2 && (name[1] == 'o' || name[1] == 'n'):
			flags[name[:2]] = rest[0][2:]
		case joined || slices.Contains(plainFlags, name):
			flags[name] = value
		case slices.Contains(valueFlags, name) && len(rest) > 1:
			flags[name], rest = rest[1], rest[1:]
		default:
			return nil, nil, false
		}
	}
	has := func(name string) bool { _, set := flags[name]; return set }
	return plain, flags, !slices.ContainsFunc([]string{"--dry-run", "--local", "--filename", "-f", "--raw", "--subresource", "--to-namespace"}, has)
}

// request returns what a call asks for, if its command and its built-in resource are known.
func (c call) request(home string) (request, bool) {
	plain, flags, ok := c.arguments()
	if len(plain) > 0 && plain[0] == "rollout" {
		plain = plain[1:]
	}
	// A variable may hold flags.
	if !ok || len(plain) < 2 || len(plain) > 3 && slices.Contains(plain[3:], placeholder.Unknown) {
		return request{}, false
	}
	r := request{namespace: cmp.Or(flags["-n"], flags["--namespace"], home)}
	typed, name, _ := strings.Cut(plain[1], "/")
	if name == "" && len(plain) > 2 && !strings.Contains(plain[2], "=") {
		name = plain[2]
	}
	target, known := builtInNamed(cmp.Or(shortNames[typed], strings.ToLower(typed)))
	if plain[0] == "debug" && target == "Node" && path.Base(c.words[0]) == "oc" {
		r.actions, r.debugsNode = []cluster.Action{{Verb: "get", Resource: "nodes", Name: name}, {Verb: "create", Resource: "pods"}}, true
		return r, !isOpen(r.namespace)
	}
	verbs := verbsOf[plain[0]]
	switch {
	case plain[0] == "create":
		name = ""
	case name == "" && len(verbs) > 0:
		verbs = slices.Compact(append([]string{"list"}, slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return verb == "get" })...))
		name = placeholder.Unknown
	}
	group, own := target.split()
	for _, verb := range verbs {
		r.actions = append(r.actions, cluster.Action{Verb: verb, Group: group, Resource: resourceOf(own), Name: name})
	}
	_, everywhere := flags["-A"]
	_, everywhereToo := flags["--all-namespaces"]
	switch {
	case target == namespaceKind && name != "" && verbs != nil && verbs[0] != "list": // a RoleBinding counts for its own Namespace
		r.namespace = name
	case everywhere || everywhereToo || !isNamespaced(target):
		r.namespace = ""
	}
	return r, known && len(r.actions) > 0 && !isOpen(r.namespace)
}

// builtInNamed returns the built-in kind that kubectl takes a word for.
func builtInNamed(word string) (kind, bool) {
	for _, group := range []string{"", "apps", "batch", "networking.k8s.io", "rbac.authorization.k8s.io", "storage.k8s.io", "apiextensions.k8s.io", "policy", "autoscaling"} {
		if known, ok := builtInResources()[[2]string{group, word}]; ok {
			return known, true
		}
	}
	return "", false
}

func isNamespaced(builtIn kind) bool {
	group, name := builtIn.split()
	at := manifest.Position{}
	object := manifest.NewMap(at).With(manifest.NewString(path.Join(group, "v1"), at), "apiVersion").With(manifest.NewString(name, at), "kind")
	namespaced, _ := cluster.Scopes{}.Namespaced(manifest.Object{Node: object})
	return namespaced
}
