package check

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"landfall/internal/manifest"
	"landfall/internal/node"
)

// A fingerprint is equal for two units whose processes would do the same, and be reported at the same lines.
type fingerprint [sha256.Size]byte

// facts is the text that a fingerprint is made of.
type facts []byte

// fingerprint covers what prediction reads: the pods with their positions, the
// verdicts, and all that the node took from the root's other objects.
func (u *unit) fingerprint() fingerprint {
	f := facts(fmt.Appendf(nil, "%v %p", u.root.Cluster.Profile, u.root.Images))
	for _, pod := range u.pods {
		w, verdict := pod.Workload, pod.Verdict
		f.text(w.Ref, pod.Task(), string(verdict.Outcome), policyOf(verdict), verdict.Message, verdict.Reason, w.Requester.User)
		f.at(w.Owner.At)
		f.tree(w.Tree)
		for _, earlier := range w.After {
			f.text(earlier.Manifest.Name)
		}
		for _, container := range w.Containers {
			if f = fmt.Append(f, container.ContinueOnError); container.Script != nil {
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
	return sha256.Sum256(f)
}

func (f *facts) node(pod *node.Pod) {
	for _, process := range pod.Processes {
		*f = fmt.Append(*f, process.Starts, process.EnvOpen, process.Running, len(process.Mounts))
		for _, variable := range process.Env {
			f.text(variable.Name, variable.Value)
			f.at(variable.At)
		}
	}
	for _, volume := range pod.Volumes {
		*f = fmt.Append(*f, volume.ID, volume.Kind, volume.ReadOnly, volume.Top, volume.Ownership.Applies, volume.Ownership.Guessed)
		f.notes(volume.TopWhy, volume.Ownership.Why)
		for _, file := range volume.Files {
			*f = fmt.Append(*f, file.Path, file.Attributes, file.Content.Unknown, len(file.Content.Data))
			*f = append(*f, file.Content.Data...)
			f.at(file.Content.Source.Position())
		}
	}
}

func (f *facts) text(texts ...string) {
	for _, text := range texts {
		*f = append(binary.AppendUvarint(*f, uint64(len(text))), text...)
	}
}

func (f *facts) at(at manifest.Position) {
	f.text(at.File())
	*f = binary.AppendUvarint(binary.AppendUvarint(*f, uint64(at.Line)), uint64(at.Column))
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
	*f = binary.AppendUvarint(*f, uint64(len(n.Children)))
	for _, child := range n.Children {
		f.tree(child)
	}
}
