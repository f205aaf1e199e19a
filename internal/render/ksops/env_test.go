package ksops

import (
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

func readEnv(text string) (values, error) {
	source := manifest.NewSource("a.env", nil)
	content, err := sops.ParsePlain(source, []byte(text), sops.Dotenv)
	if err != nil {
		return nil, err
	}
	return readGodotenv(content, source.At(0, 0))
}

func TestAValueIsKeptOrTheKeyIsNamed(t *testing.T) {
	const lost = "\x00"
	for text, want := range map[string]string{
		`K=pa$SW0RD1`: lost, `K="pa${SW0RD1}x"`: lost, `K=$2a$10$abc`: lost, `K=a$(B)`: lost, `K=$K`: lost, "K=$LATER\nLATER=1": lost,
		`K='pa$SW0RD1'`: "pa$SW0RD1", `K=pa\$SW0RD1`: "pa$SW0RD1", `K=pa$sword`: "pa$sword", `K=a$`: "a$",
		"A=1\nK=x${A}y": "x1y", "A=\nK=x$A": "x", `export K = "a\nb" # $NOTE`: "a\nb", "# $NOTE\nK=a#b": "a#b",
	} {
		variables, err := readEnv(text)
		switch {
		case want == lost && (err == nil || !strings.Contains(err.Error(), "the value of K:")):
			t.Errorf("%s gives %q, %v", text, variables["K"].String(), err)
		case want != lost && (err != nil || variables["K"].String() != want):
			t.Errorf("%s gives %q, %v; want %q", text, variables["K"].String(), err, want)
		}
	}
}

func FuzzEnvErrorsQuoteNoValue(f *testing.F) {
	for _, seed := range []string{"A-B=", `A="`, "A=$B", "A='x' y", "A=1\nB=$A"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		if _, err := readEnv(start + "\nZ=pl4nted\n"); err != nil && strings.Contains(err.Error(), "pl4nted") && !strings.Contains(start, "pl4nted") {
			t.Error(err)
		}
	})
}
