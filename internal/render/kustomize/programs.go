package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
)

// ErrNeedsPlugin marks a build that needs a program which this run may not, or
// cannot, start. It says nothing about the manifests.
var ErrNeedsPlugin = errors.New("needs a plugin")

const idAnnotation = "kustomize.config.k8s.io/id"

// maxEnvironmentEntry is Linux's limit on one variable.
const maxEnvironmentEntry = 128<<10 - 1

// transformWithProgram hands every object to a plugin. Those that come back keep their order, and new ones follow.
func (l *layer) transformWithProgram(a *assembly, config *resource) error {
	given := make([]manifest.Object, len(a.resources))
	for i, r := range a.resources {
		// The mark carries the history through the program, even if that renames the object.
		node, err := throughJSON(r.withAnnotation(historyMark, strconv.Itoa(i)).node)
		if err != nil {
			return r.blame(err)
		}
		given[i] = manifest.Object{Node: node}
	}
	nodes, err := l.runProgram(config, given)
	if err != nil {
		return err
	}
	place := map[id]int{}
	for i, r := range a.resources {
		place[r.id()] = i + 1
	}
	returned := make([]*resource, len(nodes))
	for i, node := range nodes {
		returned[i] = a.returnedResource(node)
	}
	slices.SortStableFunc(returned, func(x, y *resource) int {
		return cmp.Or(place[x.id()], len(given)+1) - cmp.Or(place[y.id()], len(given)+1)
	})
	a.resources, a.index = returned, nil
	return a.checkUnique("the plugin "+config.kind+" returned it twice", "correct the plugin")
}

func (a *assembly) returnedResource(node *manifest.Node) *resource {
	i, err := strconv.Atoi(node.Get("metadata", "annotations", historyMark).String())
	if err != nil || i < 0 || i >= len(a.resources) {
		return a.newResource(node)
	}
	old := a.resources[i]
	keep := func(key string) bool { return key != idAnnotation && (key != historyMark || old.marked) }
	return old.with(withPositionsOf(withStringMap(node, "annotations", keep), old.node))
}

// withPositionsOf gives what a program left unchanged its old position back.
func withPositionsOf(node, old *manifest.Node) *manifest.Node {
	if old == nil || old.Kind != node.Kind || old.Text != node.Text {
		return node
	}
	placed := *node
	placed.At, placed.Children = old.At, make([]*manifest.Node, len(node.Children))
	oldField := old.FieldFinder()
	for i, child := range node.Children {
		if node.Kind == manifest.List {
			placed.Children[i] = withPositionsOf(child, old.Index(i))
		} else {
			placed.Children[i] = withPositionsOf(child, oldField(child.Key))
		}
	}
	return &placed
}

// runProgram runs a plugin on objects, which are nil for a generator. All that it returns is at the position of its configuration.
func (l *layer) runProgram(config *resource, objects []manifest.Object) ([]*manifest.Node, error) {
	if !l.options.Plugins.Enabled {
		return nil, needsPlugin(config, "is a plugin, and plugins are off").WithHint("if you trust this repository, pass --enable-alpha-plugins")
	}
	if l.options.Files.IsCommit() {
		return nil, needsPlugin(config, "is a plugin, which would read the files as they are now")
	}
	settings, err := throughJSON(withStringMap(config.node, "annotations", func(key string) bool { return key != historyMark }))
	if err != nil {
		return nil, err
	}
	run := l.runExecutable
	if functionOf(config) != nil {
		run = l.runFunction
	}
	output, err := run(config.with(settings), objects)
	if err != nil {
		return nil, err
	}
	nodes, err := objectsIn(newInput(manifest.NewSource("the output of "+config.ref(), nil), output))
	for i, node := range nodes {
		nodes[i] = node.Placed(config.node.At)
	}
	return nodes, err
}

func needsPlugin(config *resource, why string) *manifest.Error {
	return &manifest.Error{At: config.node.Nearest("kind"), Message: config.kind + " " + why, Err: ErrNeedsPlugin}
}

func functionOf(config *resource) *manifest.Node {
	annotations := config.node.Get("metadata", "annotations")
	return cmp.Or(annotations.Get("config.kubernetes.io/function"), annotations.Get("config.k8s.io/function"))
}

// runFunction runs a KRM function, which reads and writes a ResourceList.
func (l *layer) runFunction(config *resource, objects []manifest.Object) ([]byte, error) {
	annotation := functionOf(config)
	documents, err := inline(annotation, annotation.Text).documents()
	if err != nil {
		return nil, err
	}
	program := manifest.NewList(annotation.At, documents...).Get("0", "exec")
	if program.Get("path").String() == "" {
		return nil, needsPlugin(config, "runs in a container, which landfall does not start").WithHint("name a local program with exec.path")
	}
	if !l.options.Plugins.Exec {
		return nil, needsPlugin(config, "runs the program "+program.Get("path").Text).WithHint("if you trust this repository, pass --enable-exec")
	}
	at := config.node.At
	settings := config.withAnnotation(localConfigAnnotation, "true").node
	items := manifest.NewList(at)
	for _, object := range objects {
		items.Children = append(items.Children, object.Node)
	}
	if objects == nil {
		items.Children = []*manifest.Node{settings}
	}
	list, err := manifest.NewMap(at).With(text("config.kubernetes.io/v1", at), "apiVersion").With(text("ResourceList", at), "kind").
		With(items, "items").With(settings, "functionConfig").AppendYAML(nil)
	if err != nil {
		return nil, err
	}
	return l.start(config, append([]string{program.Get("path").Text}, program.Get("args").Strings()...), program.Get("envs").Strings(), list)
}

// runExecutable runs a plugin of the older form, which lies under the plugin home and takes its configuration as a file.
func (l *layer) runExecutable(config *resource, objects []manifest.Object) ([]byte, error) {
	program, err := l.findExecutable(config)
	if err != nil {
		return nil, err
	}
	arguments, err := l.pluginArguments(config.node)
	if err != nil {
		return nil, err
	}
	settings, err := config.node.AppendYAML(nil)
	if err != nil {
		return nil, err
	}
	stdin, err := manifest.EmitYAML(objects)
	if err != nil {
		return nil, err
	}
	file, err := atomicfile.NewTemp(os.TempDir(), "landfall-plugin-", "config", settings) // it may have been decrypted
	if err != nil {
		return nil, fmt.Errorf("cannot write the configuration of %s: %w", config.kind, err)
	}
	defer func() { _ = file.Remove() }()
	environment := []string{"KUSTOMIZE_PLUGIN_CONFIG_ROOT=" + l.dir}
	if entry := "KUSTOMIZE_PLUGIN_CONFIG_STRING=" + string(settings); len(entry) <= maxEnvironmentEntry {
		environment = append(environment, entry)
	}
	return l.start(config, append([]string{program, file.Path}, arguments...), environment, stdin)
}

func (l *layer) findExecutable(config *resource) (string, error) {
	name := filepath.Join(config.group, config.version, strings.ToLower(config.kind), config.kind)
	for _, home := range l.options.Plugins.Homes {
		if _, err := os.Stat(home); err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(home, name)); err == nil && filepath.IsLocal(name) {
			return filepath.Join(home, name), nil
		}
		return "", needsPlugin(config, "is not installed").WithHint("put the program at %s", filepath.Join(home, name))
	}
	return "", needsPlugin(config, "is not installed").WithHint("put the program at $KUSTOMIZE_PLUGIN_HOME/%s", name)
}

func (l *layer) pluginArguments(settings *manifest.Node) ([]string, error) {
	arguments, err := shlex.Split(settings.Get("argsOneLiner").String())
	if err != nil {
		return nil, manifest.Errorf(settings.Nearest("argsOneLiner"), "argsOneLiner has an open quote")
	}
	if path := settings.Get("argsFromFile"); path.String() != "" {
		file, err := l.openRaw(path.Text, path.At)
		if err != nil {
			return nil, err
		}
		for line := range strings.SplitSeq(string(file.text), "\n") {
			line = strings.TrimLeft(line, " ")
			if line != "" {
				arguments = append(arguments, line)
			}
		}
	}
	return arguments, nil
}

func (l *layer) start(config *resource, argv, environment []string, stdin []byte) ([]byte, error) {
	program := exec.CommandContext(l.ctx, argv[0], argv[1:]...)
	program.Dir, program.Env = l.dir, slices.Concat(l.options.Plugins.Environ, environment)
	program.Stdin, program.Stderr = bytes.NewReader(stdin), l.options.Plugins.Stderr
	output, err := program.Output()
	if err != nil {
		return nil, config.blame(manifest.Errorf(config.node.At, "the plugin failed: %w", err))
	}
	return output, nil
}
