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
	why := &manifest.Note{Text: "why"}
	couriers := []Courier{{}, {Leaves: why}, {Leaves: why, Unless: why}, {OpensObjects: true}}
	for _, c := range []struct {
		name      string
		documents []*manifest.Node
		want      string // for one that decrypts files, one that does not, one that might, and one that decrypts objects
	}{
		{"a masked resource", documentsOf(t, readerIn(Mask), stored), "-EW-"},
		{"a file that KSOPS names", named, "----"},
		{"a decrypted resource", documentsOf(t, readerIn(Decrypt), stored), "----"},
		{"a kept resource", documentsOf(t, readerIn(Keep), stored), "EEE-"},
		{"a copied value", documentsOf(t, readerIn(Mask), withoutMetadata), "EEEE"},
		{"an operator's resource", documentsOf(t, readerIn(Mask), strings.Replace(stored, "kind: Secret", "kind: SopsSecret", 1)), "----"},
		{"a SOPS file in a Secret", holding("Secret", base64.StdEncoding.EncodeToString([]byte(stored))), "WWW-"},
		{"a manual", holding("ConfigMap", "values look like ENC[AES256_GCM,data:...]"), "----"},
	} {
		var got []byte
		for _, courier := range couriers {
			findings := append(Ciphertext([]manifest.Object{{Node: c.documents[0]}}, courier), finding.Finding{Severity: "-"})
			got = append(got, strings.ToUpper(string(findings[0].Severity))[0])
		}
		if string(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
