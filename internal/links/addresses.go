package links

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

var serviceAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[/@=,\s"'\[])([a-z][-a-z0-9]*)\.([a-z0-9][-a-z0-9]*)\.svc(?:\.cluster\.local\.?)?(?::(\d+))?(?:$|[^-.\w$])`)
})

// An address is SERVICE.NAMESPACE.svc in some text. Its port may be empty.
type address struct {
	name, namespace, port string
	field                 *manifest.Node
}

// addressesIn reads only the words around each ".svc", since a text may be a whole dashboard.
func addressesIn(field *manifest.Node) []address {
	const longestLabels, longestRest = 130, 24
	var all []address
	for start := 0; len(all) < mostCompared; {
		at := strings.Index(field.Text[start:], ".svc")
		if at < 0 {
			break
		}
		at += start
		if match := serviceAddress().FindStringSubmatch(field.Text[max(start, at-longestLabels):min(len(field.Text), at+longestRest+1)]); match != nil {
			all = append(all, address{match[1], match[2], match[3], field})
		}
		start = at + len(".svc")
	}
	return all
}

// checkAddresses reports cluster DNS names in an object's settings that miss a Service of the input by its namespace, its name or its port.
func (u *Unit) checkAddresses(one *item) []finding.Finding {
	// The table has the hosts of a VirtualService, and a certificate's names need not lead anywhere.
	if one.kind == definition || one.kind == secretKind || one.id.Kind == "VirtualService" || one.id.Kind == "Certificate" || holdsTemplates(one) {
		return nil
	}
	var findings []finding.Finding
	seen := map[string]bool{}
	one.Find(func(node *manifest.Node) bool {
		if !strings.Contains(node.Text, ".svc") || !isOwnText(node.At) {
			return false
		}
		for _, wanted := range addressesIn(node) {
			key := wanted.name + "." + wanted.namespace
			found := one.subject().finding(finding.Miswired, node.At, key, "will not find its peer: ")
			if !seen[key] && u.misleads(one, wanted, &found) {
				found.Label, seen[key] = "this address leads nowhere", true
				findings = append(findings, found)
			}
		}
		return false
	})
	return findings
}

// misleads completes the finding of an address, if there is evidence against it.
func (u *Unit) misleads(one *item, wanted address, found *finding.Finding) bool {
	id := service.id(wanted.namespace, wanted.name)
	if u.mayHave(id) {
		return u.lacksPort(wanted, found)
	}
	found.Message += fmt.Sprintf("there is no Service %s in namespace %s", wanted.name, wanted.namespace)
	near := u.own.index[service.id(one.id.Namespace, wanted.name)]
	if one.id.Namespace != "" && len(near) > 0 && near[0].Get("spec", "selector") != nil {
		found.Because, found.Fix = []manifest.Note{note(near[0].at, "the Service is in namespace %s, like this object", one.id.Namespace)}, "write "+wanted.name+"."+one.id.Namespace+".svc"
		*found = found.Doubted(remark("another repository may have a Service of the same name there"))
		return true
	}
	certain := u.certain()
	for _, other := range certain[len(certain)-1].alike(service, wanted.namespace) {
		if other.id.Namespace != "" && manifest.IsSlip(other.id.Name, wanted.name) && !u.mayBeMade(wanted.name) {
			found.Because, found.Fix = []manifest.Note{note(other.at, "the input has %s", other.id.Name)}, "write "+other.id.Name+"."+wanted.namespace+".svc"
			*found = found.Doubted(remark("the program may not use this setting"))
			return true
		}
	}
	return false
}

func (u *Unit) lacksPort(wanted address, found *finding.Finding) bool {
	certain := u.certain()
	targets := certain[len(certain)-1].index[service.id(wanted.namespace, wanted.name)]
	// The name of a headless Service leads to its pods, on any port.
	if wanted.port == "" || len(targets) == 0 || slices.ContainsFunc(targets, func(target *item) bool {
		ports := texts(target.Node, "spec.ports.*.port")
		return target.made || len(ports) == 0 || slices.Contains(ports, wanted.port) || slices.ContainsFunc(ports, isOpen) ||
			target.Get("spec", "clusterIP").String() == "None" || target.Get("spec", "externalName") != nil
	}) {
		return false
	}
	found.Message += fmt.Sprintf("Service %s has no port %s", wanted.name, wanted.port)
	found.Because = []manifest.Note{note(targets[0].Nearest("spec", "ports"), "its ports are %s", strings.Join(texts(targets[0].Node, "spec.ports.*.port"), ", "))}
	found.Fix = "name one of the Service's own ports"
	*found = found.Doubted(remark("the program may not use this setting"))
	return true
}
