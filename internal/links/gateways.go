package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

const (
	gatewayGroup        = "gateway.networking.k8s.io"
	gateway        kind = "Gateway." + gatewayGroup
	referenceGrant kind = "ReferenceGrant." + gatewayGroup
)

// checkGateway reports a reference of the Gateway API that its target does not accept: https://gateway-api.sigs.k8s.io/concepts/security-model/
func (u *Unit) checkGateway(ref reference, targets []*item) []finding.Finding {
	if ref.from.isPod || ref.from.Group() != gatewayGroup {
		return nil
	}
	home := ref.from.ID(u.unit.KnownNamespace()).Namespace
	crosses := home != "" && !isOpen(home) && ref.id.Namespace != "" && home != ref.id.Namespace
	if ref.kind == gateway && len(targets) == 1 {
		return checkListeners(ref, targets[0], crosses)
	}
	grants := referenceGrant.id(ref.id.Namespace, "")
	if ref.kind == gateway || !crosses || slices.ContainsFunc(u.possible(), func(v *inventory) bool { return len(v.find(grants)) > 0 }) {
		return nil
	}
	found := ref.from.finding(finding.MissingReference, ref.holder.Nearest("namespace"), "ReferenceGrant/"+ref.id.Namespace,
		fmt.Sprintf("%s: no ReferenceGrant in namespace %s lets it use %s %s", ref.outcome, ref.id.Namespace, ref.id.Kind, ref.id.Name))
	found.Label, found.Symptom, found.Fix = "this is another namespace", "RefNotPermitted", "add a ReferenceGrant there, from "+ref.from.Kind()+" in namespace "+home
	found.Because = []manifest.Note{note(targets[0].at, "the %s is here", ref.id.Kind)}
	return []finding.Finding{found.Doubted(remark("only one that was made by hand would do"))}
}

func checkListeners(ref reference, parent *item, crosses bool) []finding.Finding {
	listeners, names := parent.Get("spec", "listeners").Items(), texts(parent.Node, "spec.listeners.*.name")
	if section := ref.holder.Get("sectionName"); section.String() != "" && len(names) > 0 {
		if isOpen(section.Text + strings.Join(names, "")) {
			return nil
		}
		listeners = slices.DeleteFunc(slices.Clone(listeners), func(listener *manifest.Node) bool { return listener.Get("name").String() != section.Text })
		if len(listeners) == 0 {
			found := ref.from.finding(finding.Miswired, section.At, "listener "+section.Text, fmt.Sprintf("%s: Gateway %s has no listener %s", ref.outcome, ref.id.Name, section.Text))
			found.Label, found.Symptom, found.Fix = "no such listener", "NoMatchingParent", "name one of the Gateway's listeners"
			found.Because = []manifest.Note{note(parent.Nearest("spec", "listeners"), "its listeners are %s", strings.Join(names, ", "))}
			if meant, ok := manifest.Closest(section.Text, names); ok && manifest.IsSlip(meant, section.Text) {
				found.Fix, found.Edits = "name the listener "+meant, retyped(ref.from.Object, section, meant)
			}
			return []finding.Finding{found}
		}
	}
	if !crosses || len(listeners) == 0 || slices.ContainsFunc(listeners, func(listener *manifest.Node) bool {
		return cmp.Or(listener.Get("allowedRoutes", "namespaces", "from").String(), "Same") != "Same"
	}) {
		return checkHostnames(ref, listeners)
	}
	found := ref.from.finding(finding.Miswired, ref.field.At, "allowedRoutes "+ref.id.Name, fmt.Sprintf("%s: Gateway %s takes routes only from namespace %s", ref.outcome, ref.id.Name, ref.id.Namespace))
	found.Label, found.Symptom, found.Fix = "this does not accept the route", "NotAllowedByListeners", "set allowedRoutes.namespaces.from of the listener to Selector or All"
	found.Because = []manifest.Note{note(listeners[0].Nearest("allowedRoutes"), "by default a listener takes only the routes beside it")}
	return []finding.Finding{found}
}

// checkHostnames reports a route none of whose hostnames is one of a listener's: https://gateway-api.sigs.k8s.io/reference/spec/#hostname
func checkHostnames(ref reference, listeners []*manifest.Node) []finding.Finding {
	wanted := ref.from.Get("spec", "hostnames")
	covers := func(pattern, host string) bool {
		end, isWild := strings.CutPrefix(pattern, "*")
		return pattern == "" || pattern == host || isWild && strings.HasSuffix(host, end) || isOpen(end)
	}
	var offered []string
	for _, listener := range listeners {
		own := listener.Get("hostname").String()
		if slices.ContainsFunc(wanted.Strings(), func(host string) bool { return covers(own, host) || covers(host, own) }) {
			return nil
		}
		offered = append(offered, own)
	}
	if len(wanted.Items()) == 0 || len(offered) == 0 {
		return nil
	}
	found := ref.from.finding(finding.Miswired, wanted.Index(0).At, "hostnames "+ref.id.Name, fmt.Sprintf("%s: Gateway %s listens for none of its hostnames", ref.outcome, ref.id.Name))
	found.Label, found.Symptom, found.Fix = "no listener takes this", "NoMatchingListenerHostname", "correct the hostname, or add a listener for it"
	found.Because = []manifest.Note{note(listeners[0].Nearest("hostname"), "it listens for %s", strings.Join(once.DropRepeats(offered), ", "))}
	return []finding.Finding{found}
}
