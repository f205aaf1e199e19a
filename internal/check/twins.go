package check

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
	"landfall/internal/workload"
)

// matchTwins gives each batch its twin, and returns the batches that are their own.
func matchTwins(ctx context.Context, batches []*batch) (distinct []*batch, err error) {
	namesakes := map[string]int{}
	for _, b := range batches {
		namesakes[b.pods[0].Workload.Ref]++
	}
	prints := make([]fingerprint, len(batches))
	err = parallel.Each(ctx, len(batches), func(i int) error {
		if namesakes[batches[i].pods[0].Workload.Ref] > 1 {
			prints[i] = batches[i].fingerprint()
		}
		return nil
	})
	first := map[fingerprint]*batch{}
	for i, b := range batches {
		b.twin = first[prints[i]]
		if hasNoNamesake := prints[i] == (fingerprint{}); hasNoNamesake || b.twin == nil || b.twin.verdict == b.verdict {
			b.twin, first[prints[i]] = b, b
			distinct = append(distinct, b)
		}
	}
	return distinct, err
}

// A fingerprint is equal for two batches whose processes would do the same, and be reported at the same lines.
type fingerprint [sha256.Size]byte

// fingerprint covers the whole input of prediction, so a field that is added to a pod counts at once.
func (b *batch) fingerprint() fingerprint {
	input := []any{b.verdict.unit.View.Profile, fmt.Sprintf("%p", b.verdict.images)}
	for _, pod := range b.pods {
		input = append(input, pod.Workload, pod.Verdict, pod.OnNode)
	}
	return fingerprintOf(input)
}

// fingerprintOf hashes all that another package can reach from a value.
func fingerprintOf(value any) fingerprint {
	hash := sha256.New()
	f := &facts{Writer: bufio.NewWriter(hash), seen: map[any]int{}}
	f.value(reflect.ValueOf(value))
	_ = f.Flush() // a hash takes every write
	return fingerprint(hash.Sum(nil))
}

// facts takes the text that a fingerprint is made of.
type facts struct {
	*bufio.Writer
	file string      // of the last position
	seen map[any]int // numbers the pointers, which may lead in a circle
}

func (f *facts) value(v reflect.Value) {
	if !v.IsValid() || v.IsZero() {
		f.number(0)
		return
	}
	f.number(1)
	if f.special(v) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		number, again := f.seen[v.Interface()]
		f.number(number)
		if !again {
			f.seen[v.Interface()] = len(f.seen) + 1
			f.value(v.Elem())
		}
	case reflect.Interface:
		f.value(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields also describes each field, which is not needed
			if field := v.Field(i); field.CanInterface() {
				f.value(field)
			}
		}
	case reflect.Slice, reflect.Array:
		f.number(v.Len())
		for i := range v.Len() {
			f.value(v.Index(i))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		f.number(len(keys))
		for _, key := range keys {
			f.value(key)
			f.value(v.MapIndex(key))
		}
	case reflect.String:
		f.text(v.String())
	default:
		f.text(fmt.Sprint(v.Interface()))
	}
}

// special takes the values that count by less than all their fields, or that have a quicker way.
func (f *facts) special(v reflect.Value) bool {
	switch v.Type() {
	case reflect.TypeFor[manifest.Position]():
		f.at(v.Interface().(manifest.Position))
	case reflect.TypeFor[*manifest.Node]():
		f.tree(v.Interface().(*manifest.Node))
	case reflect.TypeFor[[]byte]():
		f.number(v.Len())
		_, _ = f.Write(v.Bytes())
	case reflect.TypeFor[manifest.Object](): // the owner, whose replicas do not change its pod
		f.at(v.Interface().(manifest.Object).At)
	case reflect.TypeFor[cluster.Entry](): // and not the unit that it is in
		f.tree(v.Interface().(cluster.Entry).Node)
	case reflect.TypeFor[workload.Requester](): // two deployers with one account give one pod
		f.text(v.Interface().(workload.Requester).User)
	case reflect.TypeFor[*image.Image](): // the store and the pod decide which
	case reflect.TypeFor[[]finding.Finding](), reflect.TypeFor[[]finding.Unchecked](): // each unit keeps its own
	default:
		return false
	}
	return true
}

func (f *facts) number(n int) { _, _ = f.Write(binary.AppendUvarint(f.AvailableBuffer(), uint64(n))) }

func (f *facts) text(texts ...string) {
	for _, text := range texts {
		f.number(len(text))
		_, _ = f.WriteString(text)
	}
}

func (f *facts) at(at manifest.Position) {
	if at.File() == f.file {
		f.number(0)
	} else {
		f.file = at.File()
		f.number(1)
		f.text(f.file)
	}
	f.number(at.Line)
	f.number(at.Column)
}

func (f *facts) tree(n *manifest.Node) {
	if n == nil {
		return
	}
	f.text(n.Key, n.Text)
	f.at(n.At)
	f.number(len(n.Children))
	for _, child := range n.Children {
		f.tree(child)
	}
}
