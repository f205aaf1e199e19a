package secret

import (
	"encoding/base64"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// Ciphertext reports the rendered objects that would reach the cluster still encrypted.
//
// Ciphertext that is among the objects is always reported. What Mask mode has replaced is reported
// if the deployer, an Argo CD Application or Flux Kustomization, would not decrypt it. With a zero
// deployer, `landfall apply` is assumed, which decrypts everything.
func Ciphertext(objects []manifest.Object, deployer manifest.Object) []finding.Finding {
	var findings []finding.Finding
	for _, object := range objects {
		if isOperatorResource(object.Node) {
			continue
		}
		found, ok := leftInOutput(object, deployer)
		if !ok {
			found, ok = leftByDeployer(object, deployer)
		}
		if !ok {
			continue
		}
		found.Rule, found.Object = finding.CiphertextInOutput, object.Ref()
		found.Message = "SOPS ciphertext will reach the cluster in place of a value"
		if found.Severity == finding.Warning {
			found.Message = "SOPS ciphertext may reach the cluster in place of a value"
		}
		findings = append(findings, found)
	}
	return findings
}

// leftInOutput finds ciphertext that the build has passed through.
func leftInOutput(object, deployer manifest.Object) (finding.Finding, bool) {
	field, whole := findText(object, sops.Marker)
	// After the build, Flux decrypts each object that has its metadata, and each file in a Secret.
	if field == nil || fluxDecrypts(deployer) && (!whole || object.Get("sops", "mac") != nil) {
		return finding.Finding{}, false
	}
	found := finding.Finding{
		Severity: finding.Error, At: field.At, Label: "still encrypted",
		Fix: "name the encrypted file in a KSOPS generator, or build with --secrets decrypt; a value that was copied out of a SOPS file cannot be decrypted",
	}
	if !whole {
		found.Severity = finding.Warning
		found.Because = []manifest.Note{{Text: "the value holds a SOPS file, which is right only if the program decrypts it itself"}}
	}
	return found, true
}

// leftByDeployer finds a masked value that the deployer would leave encrypted.
func leftByDeployer(object, deployer manifest.Object) (finding.Finding, bool) {
	found, leaves := leftEncryptedBy(deployer)
	if !leaves {
		return found, false
	}
	field, _ := findText(object, unnamedPlaceholder)
	found.At = field.Position()
	return found, field != nil
}

func isFlux(deployer manifest.Object) bool { return deployer.Group() == "kustomize.toolkit.fluxcd.io" }

func fluxDecrypts(deployer manifest.Object) bool {
	return isFlux(deployer) && deployer.Get("spec", "decryption", "provider") != nil
}

// leftEncryptedBy says why a deployer would not decrypt a file that no generator names, if so.
func leftEncryptedBy(deployer manifest.Object) (finding.Finding, bool) {
	found := finding.Finding{Severity: finding.Error, Label: "nothing on its way decrypts this"}
	hasPlugin := func(node *manifest.Node) bool { return node.Key == "plugin" }
	switch {
	case deployer.Node == nil || fluxDecrypts(deployer):
		return found, false
	case isFlux(deployer):
		found.Severity = finding.Warning
		found.Because = []manifest.Note{{At: deployer.Nearest("spec"), Text: deployer.Ref() + " has no spec.decryption, unless another Kustomization patches it in"}}
		found.Fix = "add `decryption: {provider: sops, secretRef: {name: ...}}` to its spec"
	case findNode(deployer.Get("spec"), hasPlugin) != nil:
		return found, false // a plugin may do anything
	default:
		found.Because = []manifest.Note{{At: deployer.Nearest("spec"), Text: deployer.Ref() + " deploys it, and Argo CD decrypts only what a KSOPS generator names"}}
		found.Fix = "list the file under `files` in a KSOPS generator, or add `--secrets decrypt` to Argo CD's kustomize.buildOptions"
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
	if field := findNode(searched, func(node *manifest.Node) bool { return strings.HasPrefix(node.Text, text) }); field != nil {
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
