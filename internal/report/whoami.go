package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/check"
	"landfall/internal/cluster"
	"landfall/internal/node"
	"landfall/internal/report/page"
	"landfall/internal/workload"
)

// Whoami prints who every container will be. With why it adds the chain behind each value.
func Whoami(w io.Writer, result *check.Result, why bool, style Style) error {
	p := newPrinter(style)
	switch style.Format {
	case JSON:
		return writeJSON(w, p.whoamiJSON(result, why))
	case Markdown:
		p.fenced(func(inner *printer) { inner.whoami(result, why) })
	default:
		p.whoami(result, why)
	}
	return p.Flush(w)
}

func (p *printer) whoami(result *check.Result, why bool) {
	pods := shownPods(result)
	if len(pods) == 0 {
		p.Line("No pods.")
	}
	naming := namingFor(result)
	for len(pods) > 0 {
		// What the pods of a run share is said once.
		size := 1
		for size < len(pods) && pods[0].Workload.Run != nil && pods[size].Workload.Run == pods[0].Workload.Run &&
			serviceAccount(pods[size]) == serviceAccount(pods[0]) && admission(pods[size]) == admission(pods[0]) {
			size++
		}
		p.podGroup(pods[:size], why, naming)
		pods = pods[size:]
	}
	p.marks(result.Pods)
	p.unchecked(result.Unchecked)
	if slices.ContainsFunc(result.Pods, func(pod *check.Pod) bool { return pod.Units[0].Assumed }) {
		p.Gap()
		p.assumptions(result)
	}
}

// shownPods leaves out Tekton's affinity assistant, unless it is refused.
func shownPods(result *check.Result) []*check.Pod {
	return slices.DeleteFunc(slices.Clone(result.Pods), func(pod *check.Pod) bool {
		return pod.Workload.Task != nil && pod.Workload.Task.Assistant && pod.Verdict.Outcome != admit.Refused
	})
}

func serviceAccount(pod *check.Pod) string {
	if name := pod.Verdict.Pod.Spec.ServiceAccountName; name != "" {
		return name
	}
	return "default"
}

func policyName(policy *admit.Policy) string {
	if policy.Kind == cluster.SCC {
		return "SCC " + policy.Name
	}
	return strings.TrimSpace(policy.Kind + " " + policy.Name)
}

// admission says in one line what the API server does with a pod.
func admission(pod *check.Pod) string {
	verdict, policy := pod.Verdict, pod.Verdict.Policy
	switch {
	case verdict.Outcome == admit.Refused:
		return "Refused: " + verdict.Message
	case verdict.Outcome == admit.Exempt:
		return "Admitted with no SCC: " + verdict.Reason
	case verdict.Outcome == admit.Undecided:
		return "Admission is unchecked: " + verdict.Reason
	case policy == nil:
		return "Admitted: no policy applies"
	}
	text := "Admitted by " + policyName(policy) + page.InParentheses(policy.Users)
	if grant := policy.Grant; grant != nil && grant.Binding.Node != nil {
		return text + ", granted by " + grant.Binding.Kind() + "/" + grant.Binding.Name()
	} else if grant != nil && grant.Subject != "" {
		return text + ", which is open to " + grant.Subject
	}
	return text
}

// A row is one container in a group of pods.
type row struct {
	*node.Process
	task string
}

func (r row) title() string { return strings.TrimPrefix(r.task+"/"+r.Container.OwnName, "/") }

func taskName(pod *check.Pod) string {
	if pod.Workload.Task == nil {
		return ""
	}
	return pod.Task() + page.InParentheses(pod.Workload.Task.Combination)
}

func (p *printer) podGroup(pods []*check.Pod, why bool, naming naming) {
	first := pods[0]
	p.Gap()
	p.Hang("", "  ", page.Bold, fmt.Sprintf("%s runs as service account %s", first.Workload.Ref, serviceAccount(first)))
	if clusters := clusterNames(first.Units); naming.clusters && len(clusters) > 0 {
		p.Hang("", "  ", page.Faint, "In "+some(p.rootNames(first.Units), 3)+", for "+some(clusters, 3))
	} else if naming.roots {
		p.Hang("", "  ", page.Faint, "In "+some(p.rootNames(first.Units), 3))
	}
	var rows []row
	for _, pod := range pods {
		for _, process := range pod.Processes() {
			rows = append(rows, row{process, taskName(pod)})
		}
	}
	if first.Verdict.Runs() {
		p.Hang("", "  ", page.Plain, admission(first))
	} else {
		tasks := strings.Join(each(pods, taskName), ", ")
		p.Hang("", "  ", page.Red, p.abridged(admission(first))+page.InParentheses(subject("", tasks, "")))
	}
	if len(rows) > 0 {
		p.Gap()
		p.table(identityTable(rows))
		p.Gap()
		p.legend(rows, why)
	}
	if why {
		p.chains(first, rows)
	}
}

func identityTable(rows []row) [][]string {
	table := [][]string{{"CONTAINER", "UID", "GID", "GROUPS", "UID FROM"}}
	inRun := rows[0].task != ""
	if inRun {
		table[0] = append([]string{"TASK", "STEP"}, table[0][1:]...)
	}
	for _, r := range rows {
		name := r.Container.OwnName
		if role := r.Container.Role; role == workload.Init || role == workload.Sidecar {
			name += page.InParentheses(string(role))
		}
		cells := []string{name, marked(r.User, r.User.String()), marked(r.Group, r.Group.String()), groupList(r.Process), r.User.From}
		if !r.User.Known && r.Image == nil {
			cells[4] = "unread image"
			if slices.Contains(r.Container.Unknowns, "runAsUser") {
				cells[4] = "a variable"
			}
		}
		if inRun {
			cells = append([]string{r.task}, cells...)
		}
		table = append(table, cells)
	}
	return table
}

// marked tells an id that is made up.
func marked(id node.ID, text string) string {
	if id.StandIn {
		return text + "*"
	}
	return text
}

// groupList writes the groups with runs folded: "0-4,6,10,11".
func groupList(process *node.Process) string {
	var parts []string
	for groups := process.Groups; len(groups) > 0; {
		run := 1
		for run < len(groups) && groups[run].Value == groups[0].Value+int64(run) && groups[run].StandIn == groups[0].StandIn {
			run++
		}
		text := fmt.Sprintf("%d-%d", groups[0].Value, groups[run-1].Value)
		if run < 3 {
			run, text = 1, fmt.Sprint(groups[0].Value)
		}
		parts, groups = append(parts, marked(groups[0], text)), groups[run:]
	}
	if !process.GroupsKnown {
		parts = append(parts, "?")
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ",")
}
