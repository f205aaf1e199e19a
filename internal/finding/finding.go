// Package finding holds what the stages have to say about the user's
// manifests: findings, and the things that could not be examined.
package finding

import "landfall/internal/manifest"

// Rule names a kind of failure.
type Rule string

// The rules, in the order of the stages that report them.
const (
	BuildFailed        Rule = "build-failed"
	CiphertextInOutput Rule = "ciphertext-in-output"
	SilentLoss         Rule = "silent-loss"

	SourceMissing    Rule = "source-missing"
	DependencyBroken Rule = "dependency-broken"
	ProjectForbids   Rule = "project-forbids"
	VariableUnset    Rule = "variable-unset"
	TwoOwners        Rule = "two-owners"
	OutOfOrder       Rule = "out-of-order"
	RightMissing     Rule = "right-missing"
	Miswired         Rule = "miswired"
	EmbeddedInvalid  Rule = "embedded-invalid"

	Refused      Rule = "refused"
	NotServed    Rule = "not-served"
	Invalid      Rule = "invalid"
	UnknownField Rule = "unknown-field"
	Immutable    Rule = "immutable"

	LimitExceeded Rule = "limit-exceeded"
	QuotaExceeded Rule = "quota-exceeded"
	ClassRefused  Rule = "class-refused"
	PolicyDenied  Rule = "policy-denied"

	RootForbidden    Rule = "root-forbidden"
	UserUnverifiable Rule = "user-unverifiable"
	UserUnknown      Rule = "user-unknown"
	GroupWithoutUser Rule = "group-without-user"
	ExecDenied       Rule = "exec-denied"
	WorkdirDenied    Rule = "workdir-denied"
	MissingReference Rule = "missing-reference"
	ImageMissing     Rule = "image-missing"
	StartRefused     Rule = "start-refused"

	PortDenied         Rule = "port-denied"
	CapabilityMissing  Rule = "capability-missing"
	WriteDenied        Rule = "write-denied"
	ReadDenied         Rule = "read-denied"
	ReadOnlyFilesystem Rule = "read-only-filesystem"
	EscalationBlocked  Rule = "escalation-blocked"
	NoPasswdEntry      Rule = "no-passwd-entry"
	UserRejected       Rule = "user-rejected"
	OwnershipRejected  Rule = "ownership-rejected"
	WorkspaceConflict  Rule = "workspace-conflict"
	OutOfMemory        Rule = "out-of-memory"
)

// Severity says how sure a finding is.
type Severity string

const (
	// Error says that this will fail.
	Error Severity = "error"
	// Warning says that it may, and the finding names the unknown that decides it.
	Warning Severity = "warning"
)

// Finding is one predicted or observed failure. It never holds the value of a Secret.
type Finding struct {
	Rule     Rule
	Severity Severity

	Object    string // as manifest.Ref gives it
	Task      string // the Tekton pipeline task, if any
	Container string // a Tekton step goes by its own name

	// Key tells the finding from others of its rule and subject, whatever its words and lines. See Identity.
	Key string

	Message string            // the outcome, in one line
	At      manifest.Position // the place to look first
	Label   string            // what to notice at that place
	Because []manifest.Note   // the chain of causes; one without a position is a plain note
	Symptom string            // the error text that the user would have seen
	Fix     string            // the remedy, in words
	// Edits are the remedy as changes of Object, if there is no doubt about them. fix makes all or none.
	Edits []Edit

	// Unknown is what decides a warning that would otherwise be an error. It is among Because too.
	Unknown *manifest.Note
	// Needs is set if that unknown is whether the cluster has some object.
	Needs *Need

	Denials []Denial // the refused calls behind a run-stage finding
}

// Unchecked is something that could not be examined. It never counts as a pass.
type Unchecked struct {
	Object    string
	Task      string
	Container string
	At        manifest.Position
	Reason    string
	// Blocking marks what the verdict needs and could not read, such as an
	// image. It is false for what cannot be known, such as an operator's pods.
	Blocking bool
	// Needs is set where an object must be in the cluster already, since the input lacks it.
	Needs *Need
}

// A Need is an object that something refers to, and that the input lacks.
type Need struct {
	ID manifest.ID
	// IfAbsent is what follows if the cluster lacks it too.
	IfAbsent Finding
}
