package custom

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
)

// strays is fault.Strays, with what is particular to custom resources.
func (s *schema) strays(object manifest.Object) (*manifest.Node, []fault.Fault) {
	top := s.shape()
	mended, faults := fault.Strays(object, top)
	for i, f := range faults {
		switch {
		case f.Class == fault.Mistyped && f.Path[0] == "status" && s.dropsStatus():
			faults[i].Class = fault.Dropped
		case f.Class == fault.Unknown && !s.isExact && i >= fault.MostAdvised:
			faults[i].Doubt = mayBeNewer
		case f.Class == fault.Unknown && !s.isExact:
			faults[i] = ofAnotherRelease(object, top, f)
		}
	}
	if s.dropsStatus() {
		mended = mended.Without("status")
	}
	return mended, nulls(faults, nil, mended.Without("metadata"), s.tree)
}

// dropsStatus reports whether the server ignores the status that an object comes with, as it does for most kinds.
func (s *schema) dropsStatus() bool { return !s.isExact || s.subresources.Get("status") != nil }

var mayBeNewer = &manifest.Note{Text: "the cluster may have a release of the schema with that field"}

// ofAnotherRelease makes a warning of an unknown field that the cluster's release of the schema may have.
func ofAnotherRelease(object manifest.Object, top fault.Shape, f fault.Fault) fault.Fault {
	holder, last := top, len(f.Path)-1
	for _, step := range f.Path[:last] {
		if holder.Type() == fault.List {
			holder = holder.Item()
		} else {
			holder = holder.Field(step)
		}
	}
	key, fields := f.Path[last], holder.Fields()
	_, isOfSchema := holder.(shape)
	isSelector := slices.Equal(slices.Sorted(slices.Values(fields)), []string{"matchExpressions", "matchLabels"})
	switch near, isNear := strings.CutPrefix(strings.TrimSuffix(f.Fix, "?"), "did you mean "); {
	case !isOfSchema || isSelector: // Kubernetes' own types
		return f
	case isNear && isSlip(key, near), !isNear && f.Sure:
		return f
	}
	if home := homeUnder(holder, object.Get(f.Path...)); home != "" && !f.Sure {
		f.Fix, f.Sure = "move it to "+fault.ServerPath(append(slices.Clone(f.Path[:last]), home)), true
		return f
	}
	f.Sure, f.Edits, f.Doubt = false, nil, mayBeNewer
	return f
}

// isSlip is stricter than manifest.Closest, since a new field is often named after an old one.
func isSlip(written, known string) bool {
	slips := manifest.Slips(strings.ToLower(written), strings.ToLower(known))
	return slips <= 1 || slips == 2 && len(known) > longName
}

// homeUnder returns the one field of a holder that could have a stray, though the object may lack it.
func homeUnder(holder fault.Shape, stray *manifest.Node) string {
	homes := slices.DeleteFunc(holder.Fields(), func(name string) bool {
		inner := holder.Field(name)
		return inner.Type() != fault.Map || !slices.Contains(inner.Fields(), stray.Key) || !inner.Field(stray.Key).Type().Takes(stray)
	})
	if len(homes) != 1 {
		return ""
	}
	return homes[0]
}

// nulls appends the empty fields that a plain create drops, and that server-side apply leaves for validation to refuse.
func nulls(faults []fault.Fault, path []string, node, tree *manifest.Node) []fault.Fault {
	if tree == nil {
		return faults
	}
	for i, child := range node.Children {
		if node.Is(manifest.List) {
			faults = nulls(faults, append(path, strconv.Itoa(i)), child, tree.Get("items"))
			continue
		}
		own := tree.Get("properties", child.Key)
		if own == nil {
			own = tree.Get("additionalProperties")
		}
		if !child.IsNull() {
			faults = nulls(faults, append(path, child.Key), child, own)
		} else if name, nullable := typeOf(own); (name != "" || isIntOrString(own)) && !nullable && own.Get("default") == nil {
			at := append(slices.Clone(path), child.Key)
			faults = append(faults, fault.Fault{
				Class: fault.Dropped, Path: at, Text: child.Key + " is empty, and may not be null", Fix: "give it a value, or remove it",
				Entry: fmt.Sprintf(`%s: Invalid value: "null": must be of type %s`, fault.ServerPath(at), cmp.Or(name, "integer,string")),
			})
		}
	}
	return faults
}
