package secret

import (
	"encoding/base64"
	"strings"
	"testing"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret/kmstest"
)

func TestCiphertextDependsOnWhoDeploys(t *testing.T) {
	kmstest.Serve(t)
	stored := encrypted(t, plainSecret, dataOnly)
	withoutMetadata, _, _ := strings.Cut(stored, "sops:")
	named, _, err := readerIn(Mask).NamedDocuments(t.Context(), manifest.NewSource("a.yaml", []byte(stored)))
	check(t, err)
	holding := func(kind, value string) []*manifest.Node {
		return documentsOf(t, nil, "{apiVersion: v1, kind: "+kind+", data: {file: '"+value+"'}}")
	}
	const flux, argo = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: ", "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: "
	deployers := []manifest.Object{{}}
	for _, text := range []string{argo + "{source: {path: a}}}", argo + "{source: {plugin: {}}}}", flux + "{}}", flux + "{decryption: {provider: sops}}}"} {
		deployers = append(deployers, manifest.Object{Node: documentsOf(t, nil, text)[0]})
	}
	for _, c := range []struct {
		name      string
		documents []*manifest.Node
		want      string // for landfall, Argo CD, a plugin, Flux, and Flux with decryption
	}{
		{"a masked resource", documentsOf(t, readerIn(Mask), stored), "-E-W-"},
		{"a file that KSOPS names", named, "-----"},
		{"a decrypted resource", documentsOf(t, readerIn(Decrypt), stored), "-----"},
		{"a kept resource", documentsOf(t, readerIn(Keep), stored), "EEEE-"},
		{"a copied value", documentsOf(t, readerIn(Mask), withoutMetadata), "EEEEE"},
		{"an operator's resource", documentsOf(t, readerIn(Mask), strings.Replace(stored, "kind: Secret", "kind: SopsSecret", 1)), "-----"},
		{"a SOPS file in a Secret", holding("Secret", base64.StdEncoding.EncodeToString([]byte(stored))), "WWWW-"},
		{"a manual", holding("ConfigMap", "values look like ENC[AES256_GCM,data:...]"), "-----"},
	} {
		var got []byte
		for _, deployer := range deployers {
			findings := append(Ciphertext([]manifest.Object{{Node: c.documents[0]}}, deployer), finding.Finding{Severity: "-"})
			got = append(got, strings.ToUpper(string(findings[0].Severity))[0])
		}
		if string(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
