package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/secret/sops"
)

// A Field is one difference in an object.
type Field struct {
	// Path is as in spec.containers[web].image. It is empty for the whole of a new object.
	Path   string
	Action Action
	// At is the line that caused it.
	At manifest.Position
	// Before and After are values of one line. Lines, each led by "+", "-" or " ", take their place for anything longer.
	Before, After string
	Lines         []string
	// Note takes the place of values that are not shown.
	Note string
	// Noise marks what only follows from another change: a chart's version, a checksum, a generated name.
	Noise bool
}

// A differ compares one pair.
type differ struct {
	pair
	edits     *edits
	redact    func(string) string
	renames   map[[2]string]bool
	decrypted bool
	// resealed gathers the encrypted files whose change a field tells of.
	resealed map[string]bool

	found []difference
}

// A difference is a field that is not the same. Either node may be nil.
type difference struct {
	// path has the keys of maps, and those of items in brackets.
	path     []string
	was, now *manifest.Node
	// hidden is set in a Secret's values, and note if the nodes do not show what differs.
	hidden bool
	note   string
}

func (d *differ) change() Change {
	switch {
	case d.now.Node == nil:
		return Change{Action: Removed, At: d.edits.causeOfObject(d.pair)}
	case d.was.Node == nil:
		body := d.now.Without("apiVersion").Without("kind").Without("metadata", "name").Without("metadata", "namespace")
		if body.Get("metadata").IsEmpty() {
			body = body.Without("metadata")
		}
		change := Change{Action: Added, At: d.edits.causeOfObject(d.pair)}
		if d.now.id.Kind == crdKind {
			change.Fields = []Field{{Path: "spec.versions", Action: Added, Note: versionsOf(d.now.Object)}}
		} else if !body.IsEmpty() {
			change.Fields = []Field{{Action: Added, Lines: lineDiff("", d.text(body, holdsSecrets(d.now.Node)))}}
		}
		return change
	}
	if d.was.Equal(d.now.Node) && d.now.Find(isEncrypted) == nil {
		return Change{Action: Changed}
	}
	d.compare(nil, d.was.Node, d.now.Node, false)
	listed, summary := d.found, []Field(nil)
	if d.now.id.Kind == crdKind {
		listed, summary = d.sumUpSchema()
	}
	var fields []Field
	for _, found := range listed {
		fields = append(fields, d.field(found))
	}
	return Change{Action: Changed, Fields: append(fields, summary...)}
}

func (d *differ) compare(path []string, was, now *manifest.Node, hidden bool) {
	found := difference{path: path, was: was, now: now, hidden: hidden}
	switch {
	case was == now, was.IsNull() && now.IsNull(), len(path) == 2 && path[0] == "metadata" && path[1] == "namespace": // that is in its identity
		return
	case was.Is(manifest.Map) && now.Is(manifest.Map), isSpread(path, hidden) && !cmp.Or(was, now).IsScalar():
		d.compareMaps(path, was, now, hidden)
		return
	case was.Is(manifest.List) && now.Is(manifest.List) && !hidden:
		d.compareLists(path, was, now)
		return
	case was.Equal(now) && ciphertextOf(was) == ciphertextOf(now):
		return
	case was.Equal(now) && d.decrypted:
		found.note = "only its ciphertext changed"
	case was.Equal(now):
		found.note = "its ciphertext changed; the value may be the same"
	}
	found.path = slices.Clone(path)
	d.found = append(d.found, found)
}

// isSpread reports whether a map that comes or goes is told key by key.
func isSpread(path []string, hidden bool) bool {
	return len(path) == 1 && hidden || len(path) > 0 && slices.Contains([]string{"labels", "annotations"}, path[len(path)-1])
}

func (d *differ) compareMaps(path []string, was, now *manifest.Node, hidden bool) {
	inWas, inNow, isSecret := was.FieldFinder(), now.FieldFinder(), holdsSecrets(was) || holdsSecrets(now)
	visit := func(key string) {
		if key != "sops" || len(path) > 0 {
			d.compare(append(path, key), inWas(key), inNow(key), hidden || isSecret && isSecretSection(key))
		}
	}
	for _, field := range now.Fields() {
		visit(field.Key)
	}
	for _, field := range was.Fields() {
		if inNow(field.Key) == nil {
			visit(field.Key)
		}
	}
}

func holdsSecrets(node *manifest.Node) bool {
	return node.Is(manifest.Map) && node.Get("kind").String() == "Secret"
}

func isSecretSection(key string) bool { return key == "data" || key == "stringData" }

// ciphertextOf returns what stands in the file for a value that is encrypted there, or "".
func ciphertextOf(node *manifest.Node) string {
	if !node.IsScalar() {
		return ""
	}
	at := origin(node)
	if !at.Known() || at.Source.Origin != "" {
		return ""
	}
	_, ciphertext, _ := strings.Cut(at.Source.Line(at.Line), sops.Marker)
	ciphertext, _, _ = strings.Cut(ciphertext, "]")
	return ciphertext
}

func isEncrypted(node *manifest.Node) bool { return ciphertextOf(node) != "" }

// field puts a difference into words.
func (d *differ) field(found difference) Field {
	was, now := found.was, found.now
	field := Field{Path: d.pathText(found.path), Action: Changed, At: d.edits.cause(d.pair, was, now), Note: found.note, Noise: d.isNoise(found)}
	if was.IsNull() {
		field.Action = Added
	} else if now.IsNull() {
		field.Action = Removed
	}
	if node := cmp.Or(now.Find(isEncrypted), was.Find(isEncrypted)); node != nil {
		d.resealed[origin(node).File()] = true
	}
	switch {
	case field.Note != "":
	case found.hidden || isChecksum(found):
		field.Note = string(field.Action)
	case slices.Contains(found.path, "encryptedData") && field.Action == Changed:
		field.Note = "its ciphertext changed; the value may be the same"
	default:
		d.show(&field, was, now)
	}
	return field
}

func (d *differ) show(field *Field, was, now *manifest.Node) {
	isShort := func(node *manifest.Node) bool {
		return node.IsEmpty() || node.IsScalar() && !strings.Contains(node.Text, "\n")
	}
	before, after := d.text(was, false), d.text(now, false)
	if before == after && was.IsScalar() && now.IsScalar() && was.Kind != now.Kind { // as 1 and "1"
		before, after = before+" ("+was.Kind.String()+")", after+" ("+now.Kind.String()+")"
	}
	switch {
	case before == after:
		field.Note = "changed in a part that is secret"
	case isShort(was) && isShort(now):
		field.Before, field.After = strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n")
	default:
		field.Lines = lineDiff(before, after)
		if field.Lines == nil {
			field.Note = "only its line ends changed"
		}
	}
}

// Hidden stands for a value that is not shown.
const Hidden = "***"

// text returns a value as it may be shown: a scalar's own text, or else YAML.
func (d *differ) text(node *manifest.Node, isSecret bool) string {
	switch {
	case node.IsNull():
		return ""
	case node.IsScalar():
		return cmp.Or(d.shown(node, false, false).Text, `""`)
	}
	text, err := d.shown(node.Named(""), isSecret, false).AppendYAML(nil)
	if err != nil {
		return "(this cannot be written as YAML)"
	}
	return string(text)
}

// shown hides values before YAML can fold or quote them.
func (d *differ) shown(node *manifest.Node, isSecret, hidden bool) *manifest.Node {
	if !node.IsScalar() {
		isSecret = isSecret || holdsSecrets(node)
		return node.MapChildren(func(child *manifest.Node) *manifest.Node {
			return d.shown(child, false, hidden || isSecret && isSecretSection(child.Key) || child.Key == "encryptedData")
		})
	}
	text := Hidden
	if !hidden && !isEncrypted(node) && !strings.HasPrefix(node.Text, sops.Marker) {
		text = d.redact(node.Text)
	}
	if plan.IsSealed(text) && !strings.ContainsAny(text, " \n") {
		text = Hidden
	}
	if text == node.Text {
		return node
	}
	return manifest.NewString(text, node.At).Named(node.Key)
}

func lineDiff(before, after string) (lines []string) {
	const context = 2
	ended := func(text string) string {
		text = strings.ReplaceAll(text, "\r\n", "\n")
		if text == "" || strings.HasSuffix(text, "\n") {
			return text
		}
		return text + "\n"
	}
	signs := map[udiff.OpKind]string{udiff.Insert: "+", udiff.Delete: "-", udiff.Equal: " "}
	for i, hunk := range hunks(ended(before), ended(after), context) {
		if i > 0 {
			lines = append(lines, " ...")
		}
		for _, line := range hunk.Lines {
			lines = append(lines, signs[line.Kind]+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}

func (d *differ) pathText(path []string) string {
	var text strings.Builder
	for i, step := range path {
		switch {
		case strings.HasPrefix(step, "["):
			text.WriteString(d.redact(step))
		case strings.ContainsAny(step, ". "):
			fmt.Fprintf(&text, "[%s]", step)
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	return text.String()
}

func (d *differ) isNoise(found difference) bool {
	if isChecksum(found) || d.renames[[2]string{found.was.String(), found.now.String()}] {
		return true
	}
	n := len(found.path)
	return n >= 3 && found.path[n-3] == "metadata" && found.path[n-2] == "labels" && found.was != nil && found.now != nil &&
		slices.Contains([]string{"helm.sh/chart", "chart", "app.kubernetes.io/version"}, found.path[n-1])
}

// isChecksum recognises the annotations that restart pods when a configuration changes. They may be digests of a secret.
func isChecksum(found difference) bool {
	const shortest = 32
	n, value := len(found.path), cmp.Or(found.now, found.was).String()
	if n < 2 || found.path[n-2] != "annotations" {
		return false
	}
	key := strings.ToLower(found.path[n-1])
	return strings.Contains(key, "checksum") || strings.Contains(key, "hash") && len(value) >= shortest && strings.Trim(value, "0123456789abcdef") == ""
}
