package custom

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// weighed makes warnings of the faults that rest on more than the schema.
func (s *server) weighed(request *admit.Request, known *knowledge, faults []fault.Fault) []fault.Fault {
	mayBeForeign := known.lack != "" && request.Loose
	if mayBeForeign && slices.ContainsFunc(faults, func(f fault.Fault) bool { return f.Class == fault.Unknown && !f.Sure }) {
		return nil // such as Backstage's files, whose metadata has a title
	}
	isSketch := mayBeCompleted(request.Object(), s.peersOf(request, known, faults))
	for i, f := range faults {
		switch {
		case f.Doubt != nil:
		case mayBeForeign && (len(f.Path) < 2 || f.Path[1] == "name"):
			faults[i].Doubt = &manifest.Note{Text: "nothing is known to deploy it, so it may be the file of another tool"}
		case f.Class == fault.Lacking && isSketch:
			faults[i].Doubt = &manifest.Note{Text: "nothing is known to deploy it, so a patch may complete it"}
		case f.Class == fault.Lacking:
			faults[i].Doubt = s.webhookFor(request.Object())
		}
	}
	return faults
}

// peersOf returns the other objects of its kind, if an object lacks something and nothing ties it to a deployer or a definition.
func (s *server) peersOf(request *admit.Request, known *knowledge, faults []fault.Fault) (peers []manifest.Object) {
	if !request.Unclaimed || known.schemas[0].isExact || !slices.ContainsFunc(faults, func(f fault.Fault) bool { return f.Class == fault.Lacking }) {
		return nil
	}
	object := request.Object()
	for _, state := range []*cluster.State{s.State(), s.State().Nearby} {
		if state != nil {
			peers = append(peers, state.All(object.Group(), object.Kind())...)
		}
	}
	return slices.DeleteFunc(peers, func(peer manifest.Object) bool { return peer.Get("spec") == object.Get("spec") })
}

// isPatch is true of an object in a plain file that says much less than another of its name.
func isPatch(request *admit.Request, peers []manifest.Object) bool {
	object := request.Object()
	return request.Loose && slices.ContainsFunc(peers, func(peer manifest.Object) bool {
		return peer.Name() == object.Name() && len(peer.Get("spec").Fields()) > len(object.Get("spec").Fields())+1
	})
}

// mayBeCompleted reports whether another object has the same name, or has a field of its spec from a patch.
func mayBeCompleted(object manifest.Object, peers []manifest.Object) bool {
	return slices.ContainsFunc(peers, func(peer manifest.Object) bool {
		isPatchedIn := func(field *manifest.Node) bool { return field.At.File() != peer.At.File() }
		return peer.Name() == object.Name() || slices.ContainsFunc(peer.Get("spec").Fields(), isPatchedIn)
	})
}

// webhookFor returns a webhook that is asked about an object's group before the object is validated.
func (s *server) webhookFor(object manifest.Object) *manifest.Note {
	stem := strings.TrimSuffix(strings.ToLower(object.Kind()), "y")
	covers := func(rule *manifest.Node) bool {
		return slices.Contains(rule.Get("apiGroups").Strings(), object.Group()) && cluster.Covers(rule.Get("operations"), "CREATE") &&
			slices.ContainsFunc(rule.Get("resources").Strings(), func(plural string) bool {
				return strings.HasPrefix(plural, "*") || strings.HasPrefix(plural, stem) && len(plural) <= len(stem)+len("ies")
			})
	}
	for _, entry := range s.List("MutatingWebhookConfiguration", "") {
		for _, hook := range entry.Get("webhooks").Items() {
			if slices.ContainsFunc(hook.Get("rules").Items(), covers) {
				return &manifest.Note{At: hook.At, Text: "webhook " + hook.Get("name").String() + " may fill it in"}
			}
		}
	}
	return nil
}

// withoutSecrets rewords a fault at a value that was decrypted, or that is meant for a Secret. A rule's own message may quote it too.
func withoutSecrets(request *admit.Request, f fault.Fault) fault.Fault {
	if f.Class == fault.Unknown && f.Edits == nil || f.Class == fault.Unfilled {
		return f
	}
	object := request.Object()
	node, secrets := object.Node, []*manifest.Node(nil)
	for _, step := range f.Path {
		if holdsSecrets(node, step) {
			secrets = append(secrets, object.Get(f.Path...))
		}
		node = node.Get(step)
	}
	isNear := len(secrets) > 0
	object.Find(func(holder *manifest.Node) bool {
		for _, child := range holder.Children {
			if holdsSecrets(holder, child.Key) || request.IsSecret != nil && child.IsScalar() && request.IsSecret(child.Text) {
				secrets, isNear = append(secrets, child), isNear || child == node
			}
		}
		return false
	})
	const shortest = 4 // a shorter value is in any sentence
	quoted := func(n *manifest.Node) bool {
		return len(n.Text) >= shortest && strings.Contains(f.Text+f.Entry+f.Fix, n.Text)
	}
	isSecret := func(n *manifest.Node) bool { return slices.Contains(secrets, n) }
	if isNear || node.Find(isSecret) != nil {
		f.Edits = nil
	}
	if f.Class != fault.Unknown && (isNear && f.Class == fault.Wrong || slices.ContainsFunc(secrets, func(tree *manifest.Node) bool { return tree.Find(quoted) != nil })) {
		path := cmp.Or(fault.ServerPath(f.Path), "the object")
		f.Text, f.Entry, f.Fix = path+" breaks a rule of its schema, whose message may quote a secret", path+": Invalid value", "hold it against the schema"
	}
	return f
}

func holdsSecrets(holder *manifest.Node, key string) bool {
	return key == "stringData" || key == "data" && holder.Get("kind").String() == "Secret"
}
