package links

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// checkPort reports a port that no definition of a Service has.
func checkPort(ref reference, targets []*item) []finding.Finding {
	wanted := append(collect(ref.holder, strings.Fields(ref.port)...), collect(ref.from.Node, strings.Fields(ref.podPort)...)...)
	offered := []string{"spec.ports.*.port", "spec.ports.*.name"}
	if ref.podPort != "" || ref.takesTargetPort != nil && ref.takesTargetPort(ref.from.Object) {
		offered = append(offered, "spec.ports.*.targetPort")
	}
	if ref.kind != service || len(wanted) == 0 || wanted[0].String() == "" || isOpen(wanted[0].Text) {
		return nil
	}
	port := wanted[0]
	for _, target := range targets {
		ports := texts(target.Node, offered...)
		byName := ref.podPort != "" && port.Is(manifest.Int) && slices.ContainsFunc(collect(target.Node, "spec.ports.*.targetPort"), isPortName)
		if target.made || len(ports) == 0 || byName || target.Get("spec", "externalName") != nil || slices.Contains(ports, port.Text) || slices.ContainsFunc(ports, isOpen) {
			return nil
		}
	}
	target := targets[0]
	found := ref.from.finding(finding.Miswired, port.At, ref.id.Name+":"+port.Text, fmt.Sprintf("%s: Service %s has no port %s", ref.outcome, ref.id.Name, port.Text))
	found.Label, found.Fix = "no such port", "name one of the Service's ports"
	found.Because = []manifest.Note{note(target.Nearest("spec", "ports"), "its ports are %s", strings.Join(texts(target.Node, offered[:2]...), ", "))}
	ports := target.Get("spec", "ports").Items()
	for _, one := range ports {
		number, isNumber := one.Get("port").Int()
		if isNumber && port.Is(manifest.Int) && ref.podPort == "" && (len(ports) == 1 || one.Get("targetPort").String() == port.Text) {
			found.Fix, found.Edits = fmt.Sprintf("use the Service's own port, %d", number), retyped(ref.from.Object, port, number)
		}
	}
	return []finding.Finding{found}
}

func isPortName(port *manifest.Node) bool {
	_, err := strconv.Atoi(port.Text)
	return port.String() != "" && err != nil && !isOpen(port.Text)
}

// A selecting is how one kind picks pods or Services, and names their ports.
type selecting struct {
	selector, ports string
	picks           kind
	outcome         string
}

var selectings = map[kind]selecting{
	service:                                {"spec.selector", "spec.ports.*.targetPort", podSpec, "will have no endpoints"},
	"PodDisruptionBudget.policy":           {"spec.selector.matchLabels", "", podSpec, "will protect nothing"},
	"NetworkPolicy.networking.k8s.io":      {"spec.podSelector.matchLabels", "", podSpec, "will apply to no pod"},
	"ServiceMonitor.monitoring.coreos.com": {"spec.selector.matchLabels", "spec.endpoints.*.port", service, "will scrape nothing"},
	"PodMonitor.monitoring.coreos.com":     {"spec.selector.matchLabels", "spec.podMetricsEndpoints.*.port", podSpec, "will scrape nothing"},
}

// selectorOf returns an object's selector, or nil if it has none that is known in full.
func selectorOf(one *item) *manifest.Node {
	how, selects := selectings[one.kind]
	selector := one.Get(strings.Split(how.selector, ".")...)
	if !selects || one.made || len(selector.Fields()) == 0 || one.Get("spec", "externalName") != nil ||
		slices.ContainsFunc(selector.Fields(), func(label *manifest.Node) bool { return !label.IsScalar() || isOpen(label.Text) }) {
		return nil
	}
	return selector
}

// selected returns the items that have all of some labels.
func (v *inventory) selected(class kind, namespace string, selector *manifest.Node) []*item {
	var fewest []*item
	for i, label := range selector.Fields() {
		if having := v.labelled.find(class.id(namespace, label.Key+"="+label.Text)); i == 0 || len(having) < len(fewest) {
			fewest = having
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest[:min(len(fewest), mostCompared)]), func(one *item) bool { return len(mismatches(selector, one)) > 0 })
}

// mismatches returns the labels of a selector that an item lacks.
func mismatches(selector *manifest.Node, one *item) []*manifest.Node {
	_, labels := one.labels()
	return slices.DeleteFunc(slices.Clone(selector.Fields()), func(label *manifest.Node) bool {
		own := labels.Get(label.Key)
		return own != nil && (own.Text == label.Text || isOpen(own.Text))
	})
}

func (u *Unit) checkSelector(one *item) []finding.Finding {
	how, selector, namespace := selectings[one.kind], selectorOf(one), one.id.Namespace
	if selector == nil {
		return nil
	}
	if one.Get("spec", "namespaceSelector") != nil {
		namespace = ""
	}
	if picked := u.own.selected(how.picks, namespace, selector); len(picked) > 0 {
		return append(checkPortNames(one, how, picked), checkPortNumbers(one, picked)...)
	}
	meant := u.meantBy(one, how, selector)
	if meant == nil || slices.ContainsFunc(u.certain(), func(v *inventory) bool { return len(v.selected(how.picks, namespace, selector)) > 0 }) {
		return nil
	}
	_, labels := meant.labels()
	wrong := mismatches(selector, meant)[0]
	own := labels.Get(wrong.Key)
	found := one.subject().finding(finding.Miswired, wrong.At, "selector", fmt.Sprintf("%s: nothing has the label %s=%s that it selects", how.outcome, wrong.Key, wrong.Text))
	found.Label, found.Fix = "this matches nothing", fmt.Sprintf("select %s=%s, or change the label", wrong.Key, own.Text)
	found.Because = []manifest.Note{note(own.At, "%s has %s=%s", meant.Ref(), own.Key, own.Text)}
	switch {
	case manifest.IsSlip(own.Text, wrong.Text):
		found.Edits = retyped(one.Object, wrong, own.Text)
	case slices.ContainsFunc(u.possible(), func(v *inventory) bool { return len(v.selected(how.picks, namespace, selector)) > 0 }) || u.startsLikeOwned(wrong.Text) && !u.own.owners[one.Name()]:
		return nil
	case meant.Name() != one.Name() && meant.Name() != wrong.Text:
		found = found.Doubted(remark("what it selects may come from another repository, or from an operator"))
	}
	return []finding.Finding{found}
}

// meantBy returns the item of the unit that a selector misses by one value, and that no other object of its kind selects.
func (u *Unit) meantBy(one *item, how selecting, selector *manifest.Node) *item {
	if how.picks == podSpec && u.unit.Partial {
		return nil
	}
	kinds := []kind{service}
	if how.picks == podSpec {
		kinds = []kind{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Rollout.argoproj.io", "DeploymentConfig.apps.openshift.io", "Pod"}
	}
	var candidates []*item
	for _, k := range kinds {
		candidates = append(candidates, u.alike(reference{kind: k}, one.id.Namespace)...)
	}
	rivals := u.alike(reference{kind: one.kind}, one.id.Namespace)
	for _, candidate := range candidates {
		_, labels := candidate.labels()
		wrong := mismatches(selector, candidate)
		if len(wrong) != 1 || labels.Get(wrong[0].Key) == nil {
			continue
		}
		own := labels.Get(wrong[0].Key).Text
		isKin := manifest.IsSlip(own, wrong[0].Text) || candidate.Name() == one.Name() || firstWord(own) == firstWord(wrong[0].Text)
		if isKin && !slices.ContainsFunc(rivals, func(rival *item) bool {
			return selectorOf(rival) != nil && len(mismatches(selectorOf(rival), candidate)) == 0
		}) {
			return candidate
		}
	}
	return nil
}

// checkPortNames reports an object none of whose named ports is there. Where only some are, the others are mostly for an option.
func checkPortNames(one *item, how selecting, picked []*item) []finding.Finding {
	if how.ports == "" {
		return nil
	}
	offered := map[string]bool{}
	for _, target := range picked {
		for _, name := range slices.Concat(texts(target.Node, "spec.ports.*.name"), texts(target.template(), "spec.containers.*.ports.*.name", "spec.initContainers.*.ports.*.name")) {
			offered[name] = true
		}
	}
	names, wanted := slices.Sorted(maps.Keys(offered)), collect(one.Node, how.ports)
	missing := slices.DeleteFunc(slices.Clone(wanted), func(port *manifest.Node) bool { return !isPortName(port) || offered[port.Text] })
	var findings []finding.Finding
	for _, port := range missing {
		meant, isNear := manifest.Closest(port.Text, names)
		isNear = isNear && manifest.IsSlip(meant, port.Text) && !slices.Contains(texts(one.Node, how.ports), meant)
		isAll := len(missing) == max(len(wanted), len(one.Get("spec", "ports").Items()))
		if !isNear && !isAll || slices.ContainsFunc(names, isOpen) {
			continue
		}
		found := one.subject().finding(finding.Miswired, port.At, "port "+port.Text, fmt.Sprintf("%s: %s has no port named %s", how.outcome, picked[0].Ref(), port.Text))
		found.Label, found.Fix = "no such port", "give the port that name, or name another"
		found.Because = []manifest.Note{note(picked[0].at, "its named ports are: %s", cmp.Or(strings.Join(names, ", "), "none"))}
		if isNear {
			found.Fix, found.Edits = "name the port "+meant, retyped(one.Object, port, meant)
		} else if how.picks == podSpec && hasMark(manifest.Object{Node: picked[0].template()}, "inject", "sidecar") {
			found = found.Doubted(remark("a webhook may add a container with that port"))
		}
		findings = append(findings, found)
	}
	return findings
}

// checkProbes reports a probe whose port is a name that its container lacks. The kubelet then gives no result.
func checkProbes(pod *workload.Pod) []finding.Finding {
	var findings []finding.Finding
	for i, container := range pod.Containers {
		names := texts(container.Tree, "ports.*.name")
		for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
			for _, port := range collect(container.Tree.Get(probe), "httpGet.port", "tcpSocket.port") {
				if !isPortName(port) || slices.Contains(names, port.Text) || slices.ContainsFunc(names, isOpen) {
					continue
				}
				who := subjectOf(pod, &pod.Containers[i])
				found := who.finding(finding.MissingReference, port.At, probe, fmt.Sprintf("will never be ready: it has no port named %s for its %s", port.Text, probe))
				if probe == "livenessProbe" || pod.Job { // a job ends without having been ready
					found.Severity, found.Message = finding.Warning, fmt.Sprintf("%s is never probed: it has no port named %s for its %s", who.title, port.Text, probe)
				}
				found.Label, found.Fix = "no such port", "give a port of this container that name, or use the number"
				found.Because = []manifest.Note{note(container.Tree.Nearest("ports"), "its named ports are: %s", cmp.Or(strings.Join(names, ", "), "none"))}
				if meant, ok := manifest.Closest(port.Text, names); ok {
					found.Fix, found.Edits = "name the port "+meant, retyped(pod.Owner, port, meant)
				}
				findings = append(findings, found)
			}
		}
	}
	return findings
}
