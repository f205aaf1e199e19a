package report

import (
	"io"
	"strings"

	"landfall/internal/check"
	"landfall/internal/report/page"
	"landfall/internal/trial"
)

type trialsJSON struct {
	findingsJSON
	Trials []trialJSON `json:"trials"`
}

type trialJSON struct {
	subjectJSON
	Verdict  trial.Verdict `json:"verdict"`
	Detail   string        `json:"detail"`
	Identity *observedJSON `json:"identity,omitempty"`
	Log      []string      `json:"log,omitempty"`
	Minimum  *minimumJSON  `json:"minimum,omitempty"`
}

// observedJSON has the fields of a container in whoami.
type observedJSON struct {
	UID             int64               `json:"uid"`
	GID             int64               `json:"gid"`
	Groups          []int64             `json:"groups"`
	Capabilities    map[string][]string `json:"capabilities"`
	NoNewPrivileges bool                `json:"noNewPrivileges"`
}

type minimumJSON struct {
	Capabilities []string `json:"capabilities"`
	Writable     []string `json:"writable"`
}

// Trials prints what became of each container that was tried, and then the findings.
func Trials(w io.Writer, outcomes []trial.Outcome, result *check.Result, style Style) error {
	p := newPrinter(style)
	p.tried = true
	switch style.Format {
	case JSON:
		return writeJSON(w, trialsJSON{p.findingsJSON(result), each(outcomes, newTrialJSON)})
	case Text:
		for _, outcome := range outcomes {
			p.trial(outcome)
		}
		p.text(result)
		return p.Flush(w)
	default:
		return Findings(w, result, style)
	}
}

func newTrialJSON(outcome trial.Outcome) trialJSON {
	item := trialJSON{
		subjectJSON: subjectJSON{outcome.Object, outcome.Task, outcome.Container},
		Verdict:     outcome.Verdict, Detail: outcome.Detail, Log: outcome.Log,
	}
	if seen := outcome.Identity; seen != nil {
		item.Identity = &observedJSON{
			UID: seen.UID, GID: seen.GID, Groups: append([]int64{}, seen.Groups...), NoNewPrivileges: seen.NoNewPrivs,
			Capabilities: map[string][]string{"effective": seen.Effective.Summary(), "bounding": seen.Bounding.Summary()},
		}
	}
	if least := outcome.Minimum; least != nil {
		item.Minimum = &minimumJSON{least.Capabilities.Names(), append([]string{}, least.Writable...)}
	}
	return item
}

func (p *printer) trial(outcome trial.Outcome) {
	const indent = "              "
	color := map[trial.Verdict]page.Ink{trial.Works: page.Green, trial.Fails: page.Red, trial.Inconclusive: page.Yellow, trial.PassedOver: page.Yellow, trial.NotRun: page.Yellow}[outcome.Verdict]
	label := p.Paint(color, string(outcome.Verdict)) + indent[len(outcome.Verdict):]
	p.Hang(label, indent, page.Plain, subject(outcome.Object, outcome.Task, outcome.Container)+": "+outcome.Detail)
	if outcome.Verdict == trial.Inconclusive || p.Verbose {
		for _, line := range outcome.Log {
			p.Hang(indent+"| ", indent+"| ", page.Plain, line)
		}
	}
	least := outcome.Minimum
	if least == nil {
		return
	}
	capabilities, writable := "drop ALL, and add none", "the root can be read-only"
	if least.Capabilities != 0 {
		capabilities = "drop ALL, and add " + least.Capabilities.String()
	}
	if len(least.Writable) > 0 {
		writable = strings.Join(least.Writable, ", ")
	}
	p.Hang(indent+"least capabilities: ", indent+"  ", page.Plain, capabilities)
	p.Hang(indent+"must be writable:   ", indent+"  ", page.Plain, writable)
}
