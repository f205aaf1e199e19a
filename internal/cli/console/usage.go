package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"landfall/internal/report/page"
)

// WidestProse is the longest line that is still easy to read.
const WidestProse = 100

func (c *Console) helpWidth() int { return min(cmp.Or(TextWidth(c.Stdout), WidestProse), WidestProse) }

// help prints what a command does, and then its usage.
func (c *Console) help(cmd *cobra.Command, _ []string) {
	out := cmd.OutOrStdout()
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), "\n\n") {
		if strings.HasPrefix(paragraph, "\t") || strings.Contains(paragraph, "\n ") { // laid out by hand
			fmt.Fprintf(out, "%s\n\n", paragraph)
		} else {
			fmt.Fprintln(out, page.Wrapped("", strings.Join(strings.Fields(paragraph), " "), c.helpWidth()))
		}
	}
	c.writeUsage(out, cmd)
}

func (c *Console) usage(cmd *cobra.Command) error {
	c.writeUsage(cmd.OutOrStderr(), cmd)
	return nil
}

// writeUsage prints a command's forms, examples, subcommands and flags.
func (c *Console) writeUsage(out io.Writer, cmd *cobra.Command) {
	width := c.helpWidth()
	fmt.Fprintln(out, "Usage:")
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(out, " ", cmd.CommandPath(), "COMMAND")
	} else {
		fmt.Fprintln(out, " ", cmd.UseLine())
	}
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", fitExamples(cmd.Example, width))
	}
	for _, group := range append(cmd.Groups(), &cobra.Group{Title: "Commands"}) {
		title := "\n" + group.Title + ":\n"
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && sub.GroupID == group.ID {
				fmt.Fprint(out, title, page.Wrapped(fmt.Sprintf("  %-11s ", sub.Name()), sub.Short, width))
				title = ""
			}
		}
	}
	writeFlags(out, cmd.Flags(), width)
}

// A flagTopic is a heading in help, and the flags that go under it.
type flagTopic struct{ title, flags string }

// flagTopics sorts the flags that many commands share. A command's own come first.
func flagTopics() []flagTopic {
	return []flagTopic{
		{"Flags", ""},
		{"Flags for the cluster", "cluster runtime platform as as-group namespace kubeconfig context request-timeout"},
		{"Flags for the input", "offline images schemas stdin-filename load-restrictor enable-alpha-plugins enable-exec"},
		{"Flags for charts", "values set set-string release-name include-crds skip-tests helm-kube-version helm-api-versions kustomize-version helm-version"},
		{"Flags for secrets", "secrets aws-profile key-timeout kms-file kms-var"},
	}
}

func writeFlags(out io.Writer, flags *pflag.FlagSet, width int) {
	topics := flagTopics()
	texts := make([]string, len(topics))
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			i := slices.IndexFunc(topics, func(topic flagTopic) bool { return slices.Contains(strings.Fields(topic.flags), flag.Name) })
			texts[max(i, 0)] += flagUsage(flag, width)
		}
	})
	for i, text := range texts {
		if text != "" {
			fmt.Fprintf(out, "\n%s:\n%s", topics[i].title, text)
		}
	}
}

// flagUsage puts a long name on a line of its own. pflag's layout would leave every description half a line.
func flagUsage(flag *pflag.Flag, width int) string {
	const column = 27
	value, text := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		text += " (default " + flag.DefValue + ")"
	}
	name = "  " + name
	if len(name)+2 > column {
		return name + "\n" + page.Wrapped(strings.Repeat(" ", column), text, width)
	}
	return page.Wrapped(fmt.Sprintf("%-*s", column, name), text, width)
}

// fitExamples moves each comment above its command, if they do not all fit beside them.
func fitExamples(examples string, width int) string {
	var stacked []string
	fits := true
	for line := range strings.SplitSeq(examples, "\n") {
		command, comment, commented := strings.Cut(line, "  # ")
		if commented {
			stacked, fits = append(stacked, "  # "+comment), fits && len(line) <= width
		}
		stacked = append(stacked, strings.TrimRight(command, " "))
	}
	if fits {
		return examples
	}
	return strings.Join(stacked, "\n")
}
