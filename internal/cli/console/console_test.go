package console

import (
	"log"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"landfall/internal/secret"
)

func TestPanicsAndLogsPassTheRedactor(t *testing.T) {
	var stderr strings.Builder
	c := &Console{Stderr: &stderr}
	c.guardSecrets()
	defer log.SetOutput(os.Stderr)
	c.Redactor.Add("pl4nted-v4lue")
	root := &cobra.Command{Run: func(*cobra.Command, []string) {
		log.Print("a library's warning about pl4nted-v4lue")
		panic("a library's panic about cGw0bnRlZC12NGx1ZQ==")
	}}
	root.SetArgs([]string{})
	root.SetErr(c.Stderr)
	c.PrintError(execute(t.Context(), root))
	if got := stderr.String(); !strings.Contains(got, "warning about "+secret.Redacted+"\n") || !strings.Contains(got, "a fault in landfall") || strings.Contains(got, "cGw0") {
		t.Errorf("got %s", got)
	}
}
