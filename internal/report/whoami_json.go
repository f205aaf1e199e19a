package report

import (
	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit"
	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/workload"
)

type whoamiJSON struct {
	Pods      []podJSON       `json:"pods"`
	Unchecked []uncheckedJSON `json:"unchecked"`
	Roots     []rootJSON      `json:"roots"`
}

type podJSON struct {
	subjectJSON
	placeJSON
	Matrix         string          `json:"matrix,omitempty"`
	Roots          []string        `json:"roots"`
	ServiceAccount string          `json:"serviceAccount"`
	Admission      admissionJSON   `json:"admission"`
	Pod            *corev1.Pod     `json:"pod"`
	Containers     []containerJSON `json:"containers"`
}

type admissionJSON struct {
	Outcome admit.Outcome `json:"outcome"`
	Policy  *policyJSON   `json:"policy,omitempty"`
	Message string        `json:"message,omitempty"`
	Reason  string        `json:"reason,omitempty"`
	Why     []linkJSON    `json:"why,omitempty"`
}

type policyJSON struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type linkJSON struct {
	Text string `json:"text"`
	placeJSON
}

// containerJSON has null for what needs an image that was not read.
type containerJSON struct {
	Name         string        `json:"name"`
	Role         workload.Role `json:"role"`
	Image        string        `json:"image"`
	Starts       bool          `json:"starts"`
	UID          *int64        `json:"uid"`
	GID          *int64        `json:"gid"`
	Groups       []int64       `json:"groups"`
	UIDFrom      string        `json:"uidFrom,omitempty"`
	StandIns     []int64       `json:"standIns,omitempty"`
	Capabilities struct {
		Effective []string `json:"effective"`
		Bounding  []string `json:"bounding"`
	} `json:"capabilities"`
	NoNewPrivileges bool                  `json:"noNewPrivileges"`
	Why             map[string][]linkJSON `json:"why,omitempty"`
}

func (p *printer) whoamiJSON(result *check.Result, why bool) whoamiJSON {
	pods := each(shownPods(result), func(pod *check.Pod) podJSON { return p.podJSON(pod, why) })
	return whoamiJSON{pods, each(result.Unchecked, p.uncheckedJSON), each(result.Units, p.rootJSON)}
}

func (p *printer) linkJSON(note manifest.Note) linkJSON {
	return linkJSON{p.Prose(note.Text), p.placeJSON(note.At)}
}

func (p *printer) podJSON(pod *check.Pod, why bool) podJSON {
	verdict := pod.Verdict
	item := podJSON{
		subjectJSON: subjectJSON{Object: pod.Workload.Ref, Task: pod.Task()}, placeJSON: p.placeJSON(pod.Workload.Owner.At),
		Roots: p.rootNames(pod.Units), ServiceAccount: serviceAccount(pod), Pod: verdict.Pod,
		Admission:  admissionJSON{Outcome: verdict.Outcome, Message: verdict.Message, Reason: p.Prose(verdict.Reason)},
		Containers: each(pod.Processes(), func(process *node.Process) containerJSON { return p.containerJSON(process, why) }),
	}
	if task := pod.Workload.Task; task != nil {
		item.Matrix = task.Combination
	}
	if verdict.Policy != nil {
		item.Admission.Policy = &policyJSON{verdict.Policy.Kind, verdict.Policy.Name}
	}
	if why {
		item.Admission.Why = each(admissionChain(verdict), p.linkJSON)
	}
	return item
}

func (p *printer) containerJSON(process *node.Process, why bool) containerJSON {
	item := containerJSON{
		Name: process.Container.OwnName, Role: process.Container.Role, Image: process.Spec.Image, Starts: process.Starts,
		UID: known(process.User), GID: known(process.Group), UIDFrom: process.User.From, StandIns: standIns(process),
		NoNewPrivileges: process.Credentials.NoNewPrivs,
	}
	if process.GroupsKnown {
		item.Groups = each(process.Groups, func(id node.ID) int64 { return id.Value })
	}
	item.Capabilities.Bounding = process.Caps.Summary()
	if process.User.Known || process.Caps == 0 {
		item.Capabilities.Effective = process.Running.Effective.Summary()
	}
	if why {
		item.Why = map[string][]linkJSON{}
		for _, c := range chainsOf(process) {
			item.Why[c.field] = append(item.Why[c.field], each(c.notes, p.linkJSON)...)
		}
	}
	return item
}

func known(id node.ID) *int64 {
	if !id.Known {
		return nil
	}
	return &id.Value
}
