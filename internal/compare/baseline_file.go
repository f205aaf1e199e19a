package compare

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/atomicfile"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/source"
)

// BaselineName does not end in .yaml, so that no deployer takes the file for a manifest.
const BaselineName = ".landfall.baseline"

// baselineVersion is the newest format that this release reads. It also fixes how an entry's id is made.
const baselineVersion = 1

// A Baseline has the findings that a repository had when it adopted landfall. The zero value has none.
type Baseline struct {
	// Path is absolute. Roots are written from its folder.
	Path    string
	entries []entry
	// text is what was read, so that a save undoes nobody's change.
	text []byte
}

// An entry is one finding in one root and cluster. One that is there twice has two.
type entry struct {
	root, cluster string
	fault
	severity finding.Severity
	at       manifest.Position
}

// A fault is what an entry says of its root.
type fault struct{ rule, object, task, container, id string }

type entryField struct {
	key   string
	value *string
}

func (e *entry) fields() []entryField {
	return []entryField{
		{"root", &e.root}, {"cluster", &e.cluster}, {"rule", &e.rule}, {"severity", (*string)(&e.severity)},
		{"object", &e.object}, {"task", &e.task}, {"container", &e.container}, {"id", &e.id},
	}
}

// Len returns the number of entries.
func (b *Baseline) Len() int { return len(b.entries) }

// FindBaseline reads the nearest baseline at or above a path, up to the top of its git repository.
// If there is none it returns an empty one, for that top or else the path's own folder.
func FindBaseline(path string) (*Baseline, error) {
	files, start := source.Disk(nil), source.Resolved(path)
	if info, err := os.Stat(start); err != nil || !info.IsDir() {
		start = filepath.Dir(start)
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		baseline := &Baseline{Path: filepath.Join(dir, BaselineName)}
		info, err := os.Lstat(baseline.Path)
		switch {
		case err == nil && !info.Mode().IsRegular():
			return nil, manifest.Errorf(manifest.WholeFile(baseline.Path), "the baseline is a link or a folder").WithHint("keep it as a file of the repository")
		case !errors.Is(err, fs.ErrNotExist):
			return baseline, baseline.read(files)
		case files.IsTop(dir) || dir == filepath.Dir(dir):
			top, _ := files.Repository(start)
			return &Baseline{Path: filepath.Join(top, BaselineName), text: []byte{}}, nil
		}
	}
}

func (b *Baseline) read(files *source.FS) error {
	const anew = "delete the file and run `landfall baseline`, or take it back from git"
	file, err := files.Read(b.Path)
	if err != nil {
		return err
	}
	documents, err := manifest.Parse(file)
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		return manifest.Errorf(fault.At, "the baseline cannot be read: %s", fault.Message).WithHint("after a merge, keep the lines of both sides; else %s", anew)
	}
	if err != nil {
		return err
	}
	b.text, err = os.ReadFile(b.Path) // as it is stored: the source may have been decoded
	if err != nil {
		return fmt.Errorf("cannot read the baseline: %w", err)
	}
	if len(documents) != 1 {
		return manifest.Errorf(manifest.WholeFile(b.Path), "a baseline is one document, and this has %d", len(documents)).WithHint(anew)
	}
	top := documents[0].AsYAML12()
	version, isNumber := top.Get("version").Int()
	switch findings := top.Get("findings"); {
	case version > baselineVersion:
		return manifest.Errorf(top.Get("version").At, "this release reads baselines of version %d, not %d", baselineVersion, version).WithHint("upgrade landfall")
	case !isNumber || version < 1 || findings == nil || !findings.IsNull() && !findings.Is(manifest.List):
		return manifest.Errorf(top.At, "a baseline has a version and a list of findings").WithHint(anew)
	}
	for _, item := range top.Get("findings").Items() {
		e := entry{at: item.At}
		for _, field := range e.fields() {
			*field.value = item.Get(field.key).String()
		}
		if e.root == "" || e.rule == "" || e.id == "" || e.severity != finding.Error && e.severity != finding.Warning {
			return manifest.Errorf(item.At, "an entry of the baseline needs a root, a rule, an id, and the severity error or warning").WithHint("delete the line, and run `landfall baseline`")
		}
		b.entries = append(b.entries, e)
	}
	return nil
}

// Save writes the baseline, whole or not at all. Entries are sorted and take a line each, so that git merges them.
func (b *Baseline) Save() error {
	lines := make([]string, len(b.entries))
	for i, e := range b.entries {
		lines[i] = e.line()
	}
	slices.Sort(lines)
	text := fmt.Appendf(nil, "# Old findings, which `landfall check` passes over. `landfall baseline` writes this file.\nversion: %d\nfindings:\n", baselineVersion)
	for _, line := range lines {
		text = append(text, line...)
	}
	return atomicfile.Update(atomicfile.Change{Path: b.Path, Old: b.text, New: text})
}

var needsNoQuotes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w./-]*$`) })

func (e entry) line() string {
	var fields []string
	for _, field := range e.fields() {
		value := *field.value
		if value == "" {
			continue
		}
		if field.key == "id" || !needsNoQuotes().MatchString(value) || manifest.ScalarKind(value) != manifest.String {
			value = strconv.Quote(value)
		}
		fields = append(fields, field.key+": "+value)
	}
	return "  - {" + strings.Join(fields, ", ") + "}\n"
}
