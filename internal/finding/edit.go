package finding

// An Edit is a change of one field of the object that a finding is about. Where it lands in the files is for fix to find.
type Edit struct {
	// Path has the keys and list indexes that lead from the top of the object to the field.
	Path   []string
	Action Action
	// Value is the field's new value for Set, which may be a *manifest.Node, and its new key, a string, for Rename.
	Value any
}

// Action is what an Edit does.
type Action string

// The actions.
const (
	Set    Action = "set"
	Remove Action = "remove"
	Rename Action = "rename"
)
