package secret

import (
	"encoding/base64"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// A Courier is what takes rendered objects to the cluster, as far as ciphertext goes.
// The zero value is `landfall apply`, which decrypts every file as it renders.
type Courier struct {
	// OpensObjects is true if it decrypts, after the build, each object that has its metadata and each file in a Secret.
	OpensObjects bool
	// Leaves, if it is set, says why it does not decrypt the files that no generator names.
	Leaves *manifest.Note
	// Unless is the unknown that might have it decrypt them all the same.
	Unless *manifest.Note
	// Fix would make it do so.
	Fix string
}

// Ciphertext reports the rendered objects that would reach the cluster still encrypted: ciphertext
// that is among the objects, and what Mask mode has replaced and the courier would not decrypt.
func Ciphertext(objects []manifest.Object, courier Courier) []finding.Finding {
	var findings []finding.Finding
	for _, object := range objects {
		if isOperatorResource(object.Node) {
			continue
		}
		found, ok := courier.leftInOutput(object)
		if !ok {
			found, ok = courier.leftEncrypted(object)
		}
		if ok {
			findings = append(findings, found)
		}
	}
	return findings
}

func ciphertextAt(object manifest.Object, field *manifest.Node) finding.Finding {
	return finding.Finding{
		Rule: finding.CiphertextInOutput, Severity: finding.Error, Object: object.Ref(), At: field.At,
		Message: "SOPS ciphertext will reach the cluster in place of a value",
	}
}

// leftInOutput finds ciphertext that the build has passed through.
func (c Courier) leftInOutput(object manifest.Object) (finding.Finding, bool) {
	field, whole := findText(object, sops.Marker)
	if field == nil || c.OpensObjects && (!whole || object.Get("sops", "mac") != nil) {
		return finding.Finding{}, false
	}
	found := ciphertextAt(object, field)
	found.Label = "still encrypted"
	found.Fix = "name the encrypted file in a KSOPS generator, or build with --secrets decrypt; a value that was copied out of a SOPS file cannot be decrypted"
	if !whole {
		found = found.Doubted(manifest.Note{Text: "the value holds a SOPS file, which is right only if the program decrypts it itself"})
	}
	return found, true
}

// leftEncrypted finds a masked value that the courier would leave encrypted.
func (c Courier) leftEncrypted(object manifest.Object) (finding.Finding, bool) {
	if c.Leaves == nil {
		return finding.Finding{}, false
	}
	field, _ := findText(object, unnamedPlaceholder)
	if field == nil {
		return finding.Finding{}, false
	}
	found := ciphertextAt(object, field)
	found.Label, found.Because, found.Fix = "nothing on its way decrypts this", []manifest.Note{*c.Leaves}, c.Fix
	if c.Unless != nil {
		found = found.Doubted(*c.Unless)
	}
	return found, true
}

// findText returns the first value that starts with a text, and true; or else, in a Secret, the
// first that holds it anywhere. In other objects such a value may be a manual or a script.
func findText(object manifest.Object, text string) (field *manifest.Node, starts bool) {
	searched := object.Node
	if object.Kind() == "CustomResourceDefinition" {
		// Its schema is most of a large build, and holds no secret unless the whole file is encrypted.
		searched = searched.Without("spec", "versions")
	}
	if field := searched.Find(func(node *manifest.Node) bool { return strings.HasPrefix(node.Text, text) }); field != nil {
		return field, true
	}
	if object.Kind() != "Secret" {
		return nil, false
	}
	for _, field := range slices.Concat(object.Get("data").Fields(), object.Get("stringData").Fields()) {
		value := field.Text
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			value = string(decoded)
		}
		if strings.Contains(value, text) {
			return field, strings.HasPrefix(value, text)
		}
	}
	return nil, false
}
