package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// scarce is the kind under which the labelled index has what only one object of a cluster can hold.
const scarce kind = "Scarce"

// A holding is one object's wish for a node port, an address, a host or a workload.
type holding struct {
	// what names it to the user. scope is what else two wishes must share to collide.
	what, scope string
	at          manifest.Position
	// doubt, unless it is empty, says how both may be granted.
	doubt, symptom string
}

func (h holding) id() manifest.ID { return scarce.id("", h.what+" "+h.scope) }

// addressAnnotations are those of MetalLB and Cilium, which give an address to one Service unless both ask to share it.
var addressAnnotations = []string{"metallb.universe.tf/loadBalancerIPs", "metallb.io/loadBalancerIPs", "io.cilium/lb-ipam-ips", "lbipam.cilium.io/ips"}

func holdingsOf(one *item) []holding {
	var all []holding
	switch {
	case one.kind == service:
		all = serviceHoldings(one)
	case one.kind == autoscaler || one.kind == "ScaledObject.keda.sh" && !hasMark(one.Object, "transfer-hpa-ownership"):
		all = scalerHoldings(one)
	case one.kind == "Route.route.openshift.io" && one.Get("spec", "host").String() != "":
		host := one.Get("spec", "host")
		all = []holding{{what: "the URL " + host.Text + one.Get("spec", "path").String(), at: host.At, doubt: "two routers may serve one each", symptom: "HostAlreadyClaimed"}}
	case one.kind == "Ingress.networking.k8s.io" && !hasMark(one.Object, "canary", "mergeable", "conditions.", "router.", "weight"):
		class := cmp.Or(one.Get("spec", "ingressClassName").String(), one.Annotation("kubernetes.io/ingress.class"))
		for _, rule := range one.Get("spec", "rules").Items() {
			for _, path := range collect(rule, "http.paths.*") {
				if host := rule.Get("host"); host.String() != "" {
					all = append(all, holding{
						what: "the URL " + host.Text + path.Get("path").String(), scope: class + path.Get("pathType").String(), at: host.At,
						doubt: "a controller may give each Ingress a load balancer of its own", symptom: "is already defined in ingress",
					})
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(h holding) bool { return isOpen(strings.ReplaceAll(h.what, " ", "")) })
}

func serviceHoldings(one *item) []holding {
	var all []holding
	style := one.Get("spec", "type").String()
	for _, port := range collect(one.Node, "spec.ports.*.nodePort") {
		if number, _ := port.Int(); number > 0 && (style == "NodePort" || style == "LoadBalancer") {
			all = append(all, holding{what: "node port " + port.Text, at: port.At, symptom: "provided port is already allocated"})
		}
	}
	if style != "LoadBalancer" || hasMark(one.Object, "shar") {
		return all
	}
	for _, key := range addressAnnotations {
		field := one.Get("metadata", "annotations", key)
		for address := range strings.FieldsFuncSeq(field.String(), func(r rune) bool { return r == ',' || r == ' ' }) {
			all = append(all, holding{what: "the address " + address, at: field.At})
		}
	}
	if field := one.Get("spec", "loadBalancerIP"); field.String() != "" && field.Text != "0.0.0.0" { // that asks kube-vip for DHCP
		all = append(all, holding{what: "the address " + field.Text, at: field.At, doubt: "some load balancers share an address between Services with different ports"})
	}
	return all
}

// checkHoldings reports the second of two objects that want what a cluster has once.
func (u *Unit) checkHoldings(one *item) []finding.Finding {
	for _, wanted := range holdingsOf(one) {
		for _, v := range u.certain() {
			rivals := v.labelled[wanted.id()]
			if len(rivals) == 0 || !u.collides(one, rivals[0]) {
				continue
			}
			first := rivals[0]
			theirs := holdingsOf(first)
			other := theirs[slices.IndexFunc(theirs, func(h holding) bool { return h.id() == wanted.id() })]
			found := one.subject().finding(finding.TwoOwners, wanted.at, wanted.what, fmt.Sprintf("will not get %s: %s asks for it too", wanted.what, first.Ref()))
			found.Label, found.Fix, found.Symptom = "the second to ask for this", "give each its own", wanted.symptom
			found.Because = []manifest.Note{note(other.at, "only one of the two can have it")}
			if doubt := cmp.Or(wanted.doubt, other.doubt); doubt != "" {
				found = found.Doubted(remark(doubt))
			}
			return []finding.Finding{found}
		}
	}
	return nil
}

// collides reports whether two items are different objects that are sure to be deployed side by side.
func (u *Unit) collides(one, other *item) bool {
	if one.id.Name == other.id.Name && (one.id.Namespace == other.id.Namespace || one.id.Namespace == "" || other.id.Namespace == "") {
		return false
	}
	if other.unit != u.unit {
		return other.unit.Parent != nil && u.unit.Parent != nil && other.unit.Doubt() == nil && !other.unit.IsDormant()
	}
	return !u.unit.IsLoose() || other.At.File() == one.At.File()
}

// checkRivalMakers reports the second of two objects that each want a Secret for themselves.
func (u *Unit) checkRivalMakers(maker *item) []finding.Finding {
	var findings []finding.Finding
	for _, wanted := range madeBy(maker) {
		all := u.own.index[wanted.id]
		i := slices.IndexFunc(all, func(other *item) bool { return other.exclusive })
		if !wanted.exclusive || isOpen(wanted.id.Name) || i < 0 || all[i].Ref() == maker.Ref() || u.unit.IsLoose() && all[i].At.File() != maker.At.File() {
			continue
		}
		found := maker.subject().finding(finding.TwoOwners, wanted.at, wanted.id.Name, "will not get its Secret "+wanted.id.Name+": "+all[i].Ref()+" asks for it too")
		found.Because = []manifest.Note{note(all[i].at, "only one of the two can fill it")}
		found.Label, found.Fix = "the second to ask for this Secret", "give each a Secret of its own"
		findings = append(findings, found)
	}
	return findings
}
