package gatekeeper

import (
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"landfall/internal/admit/engine"
)

// The bounds of one template.
const (
	maxSource = 256 << 10
	maxTime   = 5 * time.Second
	maxMemory = 256 << 20
)

// capabilities allow the built-ins that compute on their arguments alone. One that makes much of little is left out too.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	families := []string{"array", "base64", "base64url", "bits", "glob", "hex", "object", "regex", "semver", "units", "urlquery"}
	names := strings.Fields(`eq assign equal neq lt lte gt gte plus minus mul div rem and or abs ceil floor round count sum product max min sort
		all any concat contains endswith startswith format_int indexof indexof_n lower upper replace split sprintf substring trim trim_left trim_right
		trim_prefix trim_suffix trim_space to_number type_name is_array is_boolean is_null is_number is_object is_set is_string
		intersection union set_diff walk re_match trace print internal.print internal.member_2 internal.member_3
		strings.any_prefix_match strings.any_suffix_match strings.count strings.replace_n strings.reverse graph.reachable
		json.marshal json.unmarshal json.is_valid json.filter json.remove yaml.marshal yaml.unmarshal yaml.is_valid crypto.sha256 crypto.sha1 crypto.md5
		net.cidr_contains net.cidr_intersects net.cidr_is_valid net.cidr_contains_matches numbers.range time.parse_duration_ns time.parse_rfc3339_ns`)
	boundGrowth()
	allowed := ast.CapabilitiesForThisVersion(ast.CapabilitiesRegoVersion(ast.RegoV0))
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, func(builtin *ast.Builtin) bool {
		family, _, _ := strings.Cut(builtin.Name, ".")
		return builtin.Name == "bits.lsh" || !slices.Contains(names, builtin.Name) && !slices.Contains(families, family)
	})
	return allowed
})

// boundGrowth stops the built-ins that could fill the memory in one call. Each writes out its operands, or repeats one for each part of another.
func boundGrowth() {
	for name := range strings.FieldsSeq("concat replace regex.replace strings.replace_n sprintf json.marshal yaml.marshal") {
		original := topdown.GetBuiltin(name)
		topdown.RegisterBuiltinFunc(name, func(context topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
			if mayGrowPast(engine.MaxSize, name, operands[:ast.BuiltinMap[name].Decl.Arity()]) {
				context.Cancel.Cancel()
				return topdown.Halt{Err: engine.ErrTooLarge}
			}
			return original(context, operands, yield)
		})
	}
}

func mayGrowPast(limit int, name string, operands []*ast.Term) bool {
	sizes := make([]int, len(operands))
	for i, operand := range operands {
		ast.WalkTerms(operand, func(term *ast.Term) bool {
			text, _ := term.Value.(ast.String)
			sizes[i] += 1 + len(text)
			return sizes[i] > limit
		})
	}
	switch name {
	case "concat", "strings.replace_n":
		return sizes[0]*sizes[1] > 16*limit
	case "replace", "regex.replace":
		return sizes[0]*sizes[2] > 16*limit
	case "sprintf":
		format, _ := operands[0].Value.(ast.String)
		return strings.Count(string(format), "%")*sizes[1] > 16*limit || vastWidth.MatchString(string(format))
	}
	return sizes[0] > limit
}

var vastWidth = regexp.MustCompile(`%[^a-zA-Z%]*(\d{4}|\*)`)

// watch cancels an evaluation that takes too long, or under which the heap grows too much. OPA has no limits of its own.
func watch(evaluation topdown.Cancel) (stop func()) {
	const interval = 5 * time.Millisecond
	heap := func() uint64 {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	var done atomic.Bool
	timer := time.AfterFunc(interval, func() {
		limit, deadline := 2*heap()+maxMemory, time.Now().Add(maxTime) // garbage alone may double the heap before it is collected
		for ; !done.Load(); time.Sleep(interval) {
			if heap() > limit || time.Now().After(deadline) {
				evaluation.Cancel()
			}
		}
	})
	return func() {
		done.Store(true)
		timer.Stop()
	}
}
