package builtin

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
)

// A laterRule is one that the linked release has, that no feature gate turns off, and that older servers lack.
type laterRule struct {
	// kind is "" for any.
	kind string
	// words are in the server's entry, with * for any text.
	words string
	// since is N of the first 1.N that is known to have it.
	since int
}

var laterRules = []laterRule{
	{"StatefulSet", "spec.template.spec.", 34},
	{"StatefulSet", "spec.volumeClaimTemplates", 34},
	{"StatefulSet", "spec.serviceName", 33},
	{"CronJob", "cannot use TZ or CRON_TZ", 29},
	{"HorizontalPodAutoscaler", "scaleTargetRef.apiVersion", 34},
	{"Pod", "may not be specified when 'host", 29},
	{"", "nodeSelectorTerms[*].values[", 34},
	{"", "matchExpressions[*].values[", 27},
}

func (rule laterRule) finds(kind, entry string) bool {
	first, second, _ := strings.Cut(rule.words, "*")
	_, rest, found := strings.Cut(entry, first)
	return (rule.kind == "" || rule.kind == kind) && found && strings.Contains(rest, second)
}

// weighed makes warnings of the faults that the server's release may not find.
func (s server) weighed(object manifest.Object, faults []fault.Fault) []fault.Fault {
	for i, f := range faults {
		later := slices.IndexFunc(laterRules, func(rule laterRule) bool {
			return s.minor < rule.since && rule.finds(object.Kind(), f.Entry)
		})
		if later >= 0 {
			faults[i].Doubt = &manifest.Note{Text: fmt.Sprintf("Kubernetes 1.%d refuses it, and earlier releases may not", laterRules[later].since)}
		}
	}
	return faults
}
