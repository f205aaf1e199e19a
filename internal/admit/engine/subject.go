package engine

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// A Subject is an object as a webhook gets it. One goroutine has it.
type Subject struct {
	*celpolicy.Subject
	schema.GroupVersionKind
	// Name and Namespace are the object's. A kind without namespaces has no Namespace.
	Name, Namespace string
	// Controller is set for the pod template of that object, which has the shape of a pod.
	Controller manifest.Object
	// Memo is for what an engine derives from Value.
	Memo any

	shown *shown
	doubt *manifest.Note
}

// shown is an object with the server's defaults, and with no secret value.
type shown struct {
	tree  *manifest.Node
	value map[string]any
	// unseen are the names of the fields whose values are secret or filled in later.
	unseen []string
}

func newSubject(view *cluster.View, request admit.Request) *Subject {
	// What a change leaves as it is gets no update. A new policy bears on it when it is next made.
	if old := request.Old; old.Node != nil {
		written := request.Written()
		if request.Source != nil {
			written = request.Source.Owner
		}
		if _, held := view.Held(old.ID(request.Namespace)); !held && old.Equal(written.Node) {
			request.Old = manifest.Object{}
		}
	}
	s := &Subject{Subject: celpolicy.NewSubject(view, &request)}
	if request.Source != nil {
		s.Set(manifest.Object{Node: request.Source.AsCreated(s.Written.Node)})
	}
	if request.IsSecret != nil { // a match would tell of a value too
		s.Set(s.Input().Hide(s.Written))
	}
	s.GroupVersionKind, s.Name, s.Namespace = s.Attributes.GetKind(), s.Written.Name(), s.Attributes.GetNamespace()
	return s
}

// Previous returns the object that an update replaces, as if it were being created, or nil.
func (s *Subject) Previous() *Subject {
	if s.Operation() != "UPDATE" {
		return nil
	}
	return newSubject(s.View, s.Request.For(s.Request.Old))
}

func (s *Subject) show() *shown {
	if s.shown == nil {
		tree := s.Input().Shown().Node
		s.shown = &shown{tree: tree, unseen: unseenIn(tree, "", nil)}
	}
	return s.shown
}

// Value returns the object with the server's defaults, and with no secret value. Nobody may change it.
func (s *Subject) Value() map[string]any {
	shown := s.show()
	if shown.value == nil {
		shown.value, _ = shown.tree.Value().(map[string]any)
	}
	return shown.value
}

// freeForm are the maps whose keys the user chooses, so that a policy may read a value without naming its key.
var freeForm = []string{"data", "labels", "annotations"}

func unseenIn(node *manifest.Node, field string, unseen []string) []string {
	if node.Key != "" && !slices.Contains(freeForm, field) {
		field = node.Key
	}
	if celpolicy.IsBlank(node) && !slices.Contains(unseen, field) {
		return append(unseen, field)
	}
	for _, child := range node.Children {
		unseen = unseenIn(child, field, unseen)
	}
	return unseen
}

// Words are those that a policy has in its code, and so the fields that it may read.
type Words map[string]bool

var word = regexp.MustCompile(`\w+`)

// Add adds the words of a text.
func (w Words) Add(text string) {
	for _, one := range word.FindAllString(text, -1) {
		w[one] = true
	}
}

// BlindSpot returns an Unknown if a policy names a field whose value is secret or filled in later.
func (s *Subject) BlindSpot(reads func() Words) error {
	for _, field := range s.show().unseen {
		if reads()[word.FindString(field)] {
			return Needs("a value of %s that is secret or filled in later", field)
		}
	}
	return nil
}

// Operation is CREATE or UPDATE.
func (s *Subject) Operation() string { return string(s.Attributes.GetOperation()) }

// IsTemplate reports whether the object is the pod template of a controller.
func (s *Subject) IsTemplate() bool { return s.Controller.Node != nil }

// IsNamespace reports whether the object is a Namespace.
func (s *Subject) IsNamespace() bool { return s.Kind == "Namespace" && s.Group == "" }

// Home returns the object's namespace, which for a Namespace is itself.
func (s *Subject) Home() string {
	if s.IsNamespace() {
		return s.Name
	}
	return s.Namespace
}

// HasLabels reports whether a label selector takes the object. An error is returned only if it decides that.
func (s *Subject) HasLabels(selector *manifest.Node) (bool, error) {
	if selector.IsEmpty() {
		return true, nil
	}
	selected, fault := celpolicy.Selects(cluster.Selector(selector), s.Written, selector.At)
	return selected, FaultOf(fault)
}

// HomeHasLabels is HasLabels for Home. It is true of an object that has none.
func (s *Subject) HomeHasLabels(selector *manifest.Node) (bool, error) {
	if selector.IsEmpty() {
		return true, nil
	}
	selected, fault := s.InNamespaces(cluster.Selector(selector), selector.At)
	return selected, FaultOf(fault)
}

// UnknownUser returns an error unless it is known who sends the object.
func (s *Subject) UnknownUser() error {
	if user := s.Request.User; user.User == "" || user.Assumed {
		return Needs("the requester, which --as names")
	}
	return nil
}

// Groups returns those of whoever sends the object.
func (s *Subject) Groups() []string { return celpolicy.GroupsOf(s.Request.User) }

// Review returns the AdmissionRequest. A rule may read its userInfo only after asking UnknownUser.
func (s *Subject) Review() map[string]any {
	review := maps.Clone(s.Input().Request)
	var groups []any
	for _, group := range s.Groups() {
		groups = append(groups, group)
	}
	review["userInfo"] = map[string]any{"username": s.Request.User.User, "groups": groups}
	review["object"], review["oldObject"], review["options"] = s.Value(), nil, map[string]any{}
	if old := s.Previous(); old != nil {
		review["oldObject"] = old.Value()
	}
	return review
}

// ContainerAt returns the place of the first container of a pod whose name passes a test, or no place.
func (s *Subject) ContainerAt(named func(string) bool) manifest.Position {
	for _, list := range []string{"containers", "initContainers"} {
		for i, container := range s.Written.Get("spec", list).Items() {
			if named(container.Get("name").String()) {
				return s.Written.Nearest("spec", list, strconv.Itoa(i), "name")
			}
		}
	}
	return manifest.Position{}
}
