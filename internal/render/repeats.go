package render

import (
	"fmt"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// lostToRepeats reports what a document loses to a repeated key, of which kubectl and Helm keep the last.
func lostToRepeats(document *manifest.Node) []finding.Finding {
	if found, glued := gluedObjects(document); glued {
		return []finding.Finding{found}
	}
	var findings []finding.Finding
	document.Find(func(node *manifest.Node) bool {
		for _, field := range node.Fields() {
			if field.Style&manifest.RepeatedKey == 0 || field.Style&manifest.LateMerge != 0 || !field.At.Known() || field.At.Source.Origin != "" {
				continue
			}
			// A default that a chart lets its values override comes from two places.
			if first := node.Get(field.Key); !first.IsEmpty() && !first.Equal(field) && (field.At.Source.Chart == nil || !field.IsScalar()) {
				object := manifest.Object{Node: document}.Ref()
				findings = append(findings, finding.Finding{
					Rule: finding.SilentLoss, Severity: finding.Warning, Object: object, Key: "repeated " + field.Key, At: field.At, Label: "only this one counts",
					Message: fmt.Sprintf("%s has the key %s twice, and loses the first", object, field.Key),
					Because: []manifest.Note{{At: first.At, Text: "this one is lost"}}, Fix: "make one of the two",
				})
			}
		}
		return false
	})
	return findings
}

// gluedObjects reports a document that is two objects with no --- between them. kubectl keeps the last of each key.
func gluedObjects(document *manifest.Node) (finding.Finding, bool) {
	for _, field := range document.Fields() {
		if field.Style&manifest.RepeatedKey == 0 || field.Key != "metadata" {
			continue
		}
		lost, kept := manifest.Object{Node: document}, manifest.Object{Node: document.WithoutRepeatedKeys()}
		if lost.Name() == "" || lost.Ref() == kept.Ref() {
			break
		}
		return finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Error, Object: lost.Ref(), Key: "glued", At: field.At, Label: "a second metadata in one document",
			Message: fmt.Sprintf("%s will not be deployed: %s follows it with no --- between", lost.Ref(), kept.Ref()),
			Because: []manifest.Note{{At: lost.Nearest("metadata"), Text: "of a repeated key only the last counts"}},
			Fix:     "put a line with --- between the two objects",
		}, true
	}
	return finding.Finding{}, false
}
