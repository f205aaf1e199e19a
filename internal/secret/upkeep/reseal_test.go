package upkeep

import (
	"os/exec"
	"strings"
	"testing"

	"landfall/internal/atomicfile"
	"landfall/internal/testenv"
)

func (r repo) reseal(name string) error {
	resealing, err := r.keeper().PrepareReseal(r.Context(), r.path(name))
	if err != nil || resealing == nil {
		return err
	}
	return atomicfile.Update(resealing.Change)
}

// merged has git merge two edits of a file, and leaves the result with its conflicts.
func (r repo) merged(name, text string, ours, theirs *strings.Replacer, flags ...string) {
	r.must(r.encrypt(name, text))
	base := r.read(name)
	r.write("base", base)
	r.must(r.edit(name, theirs.Replace))
	r.write("theirs", r.read(name))
	r.write(name, base)
	r.must(r.edit(name, ours.Replace))
	merge := exec.CommandContext(r.Context(), testenv.Tool(r.T, "git"), append(append([]string{"merge-file"}, flags...), name, "base", "theirs")...)
	merge.Dir = r.dir
	if merge.Run() == nil {
		r.Fatal("the edits merge with no conflict")
	}
}

func TestResealKeepsBothSidesOfAMerge(t *testing.T) {
	ours, theirs := strings.NewReplacer("first", "ours"), strings.NewReplacer("third", "theirs")
	for name, text := range map[string]string{
		"a.yaml": "a: first\nb: second\nc: third\n",
		"b.yaml": "a: first\n---\nc: third\n",
		"a.json": "{\n\t\"a\": \"first\",\n\t\"b\": \"second\",\n\t\"c\": \"third\"\n}\n",
		"a.env":  "A=first\nB=second\nC=third\n",
		"a.ini":  "[s]\na = first\nb = second\nc = third\n",
	} {
		r := newRepo(t)
		r.setRule("")
		r.merged(name, text, ours, theirs)
		if _, err := r.keeper().Decrypt(t.Context(), r.path(name)); !strings.Contains(explain(err), "secret reseal") {
			t.Errorf("%s: decrypt says %s", name, explain(err))
		}
		r.must(r.reseal(name))
		if got := r.decrypt(name); got != ours.Replace(theirs.Replace(text)) {
			t.Errorf("%s holds %s", name, got)
		}
	}
}

func TestResealGuessesNoSideOfAValue(t *testing.T) {
	const text = "mac: first\nversion: second\n"
	first, second := strings.NewReplacer("first", "ours"), strings.NewReplacer("second", "theirs")
	r := newRepo(t)
	r.setRule("")
	r.merged("no-base.yaml", text, first, second)
	r.merged("both.yaml", text, first, strings.NewReplacer("first", "theirs"), "--diff3")
	for _, name := range []string{"no-base.yaml", "both.yaml"} {
		if got := explain(r.reseal(name)); !strings.Contains(got, "merge conflict on line 1") {
			t.Errorf("%s: %s", name, got)
		}
	}
	r.merged("neighbours.yaml", text, first, second, "--diff3")
	r.must(r.reseal("neighbours.yaml"))
	if got := r.decrypt("neighbours.yaml"); got != "mac: ours\nversion: theirs\n" {
		t.Errorf("got %s", got)
	}
}

func TestResealAfterAnEditAsText(t *testing.T) {
	r := newRepo(t)
	r.setRule(dataOnly)
	r.must(r.encrypt("a.yaml", secretWith("", "stringData: {password: hunter2}")))
	stored := r.read("a.yaml")
	for _, c := range []struct{ from, to, want string }{
		{"name: db", "name: other", "name: other"},
		{"stringData:\n", "stringData:\n    token: pasted-in\n", "token: pasted-in"},
		{"stringData:\n", "stringData:\n    pin: 0123\n", "would not read back as it is typed"},
		{"password:", "renamed:", "does not decrypt"},
		{"^(data|stringData)$", "^name$", "would make plain"},
	} {
		edited := strings.Replace(stored, c.from, c.to, 1)
		r.write("a.yaml", edited)
		err := r.reseal("a.yaml")
		got := explain(err)
		if err == nil {
			got = r.decrypt("a.yaml")
		}
		now := r.read("a.yaml")
		if !strings.Contains(got, c.want) || (err != nil) != (now == edited) || err == nil && strings.Contains(now, "pasted-in") || strings.Contains(now, "hunter2") {
			t.Errorf("%s: got %s\nwant %s\nin %s", c.to, got, c.want, now)
		}
	}
}
