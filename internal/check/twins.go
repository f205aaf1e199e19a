package check

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/parallel"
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

// facts takes the text that a fingerprint is made of.
type facts struct {
	*bufio.Writer
	file string // of the last position
}

// fingerprint covers what prediction reads: the pods with their positions, the
// verdicts, and all that the node took from the unit's other objects.
func (b *batch) fingerprint() fingerprint {
	hash := sha256.New()
	f := &facts{Writer: bufio.NewWriter(hash)}
	fmt.Fprintf(f, "%v %p", b.verdict.unit.View.Profile, b.verdict.images)
	for _, pod := range b.pods {
		w, verdict := pod.Workload, pod.Verdict
		f.text(w.Ref, pod.Task(), string(verdict.Outcome), verdict.PolicyName(), verdict.Message, verdict.Reason, w.Requester.User)
		f.at(w.Owner.At)
		f.tree(w.Tree)
		for _, earlier := range w.After {
			f.text(earlier.Manifest.Name)
		}
		for _, container := range w.Containers {
			if fmt.Fprint(f, container.ContinueOnError); container.Script != nil {
				f.text(container.Script.Text)
				f.at(container.Script.At)
			}
		}
		f.notes(verdict.Chain...)
		for _, filled := range verdict.Defaults {
			f.text(filled.Container, filled.Field, filled.Value)
			f.notes(filled.Rule, filled.Range)
		}
		if pod.Node != nil {
			f.node(pod.Node)
		}
	}
	_ = f.Flush() // a hash takes every write
	return fingerprint(hash.Sum(nil))
}

func (f *facts) node(pod *node.Pod) {
	for _, process := range pod.Processes {
		fmt.Fprint(f, process.Starts, process.EnvOpen, process.Running, len(process.Mounts))
		for _, variable := range process.Env {
			f.text(variable.Name, variable.Value)
			f.at(variable.At)
		}
	}
	for _, volume := range pod.Volumes {
		fmt.Fprint(f, volume.ID, volume.Kind, volume.ReadOnly, volume.Top, volume.Ownership.Applies, volume.Ownership.Guessed)
		f.notes(volume.TopWhy, volume.Ownership.Why)
		for _, file := range volume.Files {
			fmt.Fprint(f, file.Path, file.Attributes, file.Content.Unknown, len(file.Content.Data))
			_, _ = f.Write(file.Content.Data)
			f.at(file.Content.Source.Position())
		}
	}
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

func (f *facts) notes(notes ...manifest.Note) {
	for _, note := range notes {
		f.text(note.Text)
		f.at(note.At)
	}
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
