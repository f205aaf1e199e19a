package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/report"
)

func (a *app) explainCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "explain [RULE | MESSAGE | -]",
		Short: "Explain a rule, or name the rule behind an error message",
		Long: `Explain a rule, or name the rule behind an error message, a pod's event or a
log. With no argument, list the rules.

Exit status: 0 explained, 1 no rule knows the message, 2 wrong usage.`,
		Example: `  landfall explain capability-missing
  landfall explain 'container has runAsNonRoot and image will run as root'
  kubectl logs deploy/web --previous | landfall explain -`,
		ValidArgsFunction: completeRules,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := output.apply(a); err != nil {
				return err
			}
			style := output.style(a)
			style.Width = min(style.Width, console.WidestProse)
			if len(args) == 0 {
				return report.Rules(a.Stdout, style)
			}
			manuals, err := a.manualsFor(strings.Join(args, " "))
			if err != nil {
				return err
			}
			return report.Explain(a.Stdout, manuals, style)
		},
	}
	output.register(cmd, report.Text, report.Markdown)
	return cmd
}

func (a *app) manualsFor(text string) ([]finding.Manual, error) {
	name := text
	if _, rest, ok := strings.Cut(text, "["); ok { // as a finding starts: error[port-denied]
		name, _, _ = strings.Cut(rest, "]")
	}
	if manual, ok := finding.Lookup(finding.Rule(name)); ok {
		return []finding.Manual{manual}, nil
	}
	isWord := text != render.StdinPath && !strings.ContainsAny(text, " \n")
	if text == render.StdinPath {
		source, err := manifest.Read("<stdin>", a.Stdin)
		if err != nil {
			return nil, err
		}
		text = string(source.Text)
	}
	if manuals := finding.Explaining(text); len(manuals) > 0 {
		return manuals, nil
	}
	if isWord {
		return nil, manifest.Errorf(manifest.Position{}, "no rule is named %q", text).
			WithHint("landfall explain lists the rules").Suggest(text, finding.RuleNames())
	}
	return nil, console.ExitError{Status: console.ExitFailed, Err: manifest.Errorf(manifest.Position{}, "no rule knows that message").
		WithHint("give the first error of the container's log or of the pod's events, or run landfall check on its manifests")}
}

func completeRules(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var rules []cobra.Completion
	for _, manual := range finding.Catalogue() {
		if len(args) == 0 {
			rules = append(rules, cobra.CompletionWithDesc(string(manual.Rule), manual.Summary))
		}
	}
	return rules, cobra.ShellCompDirectiveNoFileComp
}
