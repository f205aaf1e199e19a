package report

import (
	"landfall/internal/compare"
	"landfall/internal/plan"
)

type reviewJSON struct {
	Ref          string             `json:"ref"`
	Consequences []consequenceJSON  `json:"consequences"`
	Identities   []changeJSON       `json:"identities"`
	Findings     []findingJSON      `json:"findings"`
	Cleared      []findingJSON      `json:"cleared"`
	Unchecked    []uncheckedJSON    `json:"unchecked"`
	NotCompared  []gapJSON          `json:"notCompared"`
	Ciphertext   []string           `json:"ciphertext"`
	Changes      []objectChangeJSON `json:"changes"`
}

type reachedJSON struct {
	Cluster    string `json:"cluster,omitempty"`
	Root       string `json:"root"`
	DeployedBy string `json:"deployedBy,omitempty"`
	Object     string `json:"object,omitempty"`
}

type consequenceJSON struct {
	Kind    compare.Effect `json:"kind"`
	Text    string         `json:"text"`
	Objects []reachedJSON  `json:"objects"`
}

type gapJSON struct {
	reachedJSON
	When    compare.When `json:"when"`
	Reason  string       `json:"reason"`
	Touched bool         `json:"touched"`
}

type objectChangeJSON struct {
	Action  compare.Action `json:"action"`
	Objects []reachedJSON  `json:"objects"`
	placeJSON
	Fields    []fieldJSON `json:"fields"`
	Regrouped bool        `json:"regrouped,omitempty"`
}

type fieldJSON struct {
	Path   string         `json:"path"`
	Action compare.Action `json:"action"`
	placeJSON
	Before string   `json:"before,omitempty"`
	After  string   `json:"after,omitempty"`
	Lines  []string `json:"lines,omitempty"`
	Note   string   `json:"note,omitempty"`
	Noise  bool     `json:"noise,omitempty"`
}

func (p *printer) reviewJSON(review *compare.Review) reviewJSON {
	reached := func(place compare.Place) reachedJSON { return p.reachedJSON(place.Unit, place.Object) }
	strict := p.hiding(review)
	checked := strict.findingsJSON(review.Result)
	return reviewJSON{
		Ref: review.Since.Ref, Identities: checked.Since.Changes, Findings: checked.Findings, Unchecked: checked.Unchecked,
		Cleared: each(review.Cleared, strict.findingJSON), Ciphertext: each(review.Resealed, p.Path),
		Consequences: each(review.Consequences, func(c compare.Consequence) consequenceJSON {
			return consequenceJSON{c.Kind, p.Prose(c.Text), each(c.Places, reached)}
		}),
		NotCompared: each(review.Gaps, func(gap compare.Gap) gapJSON {
			return gapJSON{p.reachedJSON(gap.Unit, gap.Object), gap.When, strict.Prose(gap.Reason), gap.Touched}
		}),
		Changes: each(review.Changes, func(c compare.Change) objectChangeJSON {
			return objectChangeJSON{c.Action, each(c.Places, reached), p.placeJSON(c.At), each(c.Fields, func(field compare.Field) fieldJSON {
				f := p.safeField(field)
				return fieldJSON{f.Path, f.Action, p.placeJSON(f.At), f.Before, f.After, f.Lines, f.Note, f.Noise}
			}), c.Regrouped}
		}),
	}
}

func (p *printer) reachedJSON(unit *plan.Unit, object string) reachedJSON {
	item := reachedJSON{Cluster: unit.Cluster.Name, Root: p.Path(unit.Path), Object: p.Redacted(object)}
	if unit.By.Node != nil {
		item.DeployedBy = p.Redacted(unit.By.Ref())
	}
	return item
}
