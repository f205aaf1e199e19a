package deploy

import (
	"context"
	"slices"
	"time"

	"landfall/internal/render/helm"
)

// A chart that calls randAlphaNum, genCA or now gives another result at each render. So each such
// call is answered here: with what the live objects hold in its place (recall.go), else with what
// the release's record says it returned before, else anew. All else in the chart is free to change.

// callKey names a call so that it is found again in another version of the chart. Lines would not do.
type callKey struct {
	Template  string `json:"template"`
	Function  string `json:"function"`
	Arguments string `json:"arguments"`
	// Earlier counts the calls before it that agree in all of the above.
	Earlier int `json:"earlier,omitempty"`
}

func (k callKey) group() callKey { k.Earlier = 0; return k }

// answer is the result of one call in this run.
type answer struct {
	recordedCall
	// slot is the key without the arguments, which change when they are made up too.
	slot     callKey
	recorded bool
	// sure says that the live objects were made from this very result, or are meant to change with it.
	sure bool
	// forgedFor is the authority that should have signed this certificate, but whose key is lost.
	forgedFor string
	spelt     [2][]spelt // by part, once worked out
}

// purpose is what one render of the charts is for.
type purpose int

const (
	deliver purpose = iota
	repeat          // the same answers, with nothing remembered
	varyAll
	varyUnsure
)

func (p purpose) varies(a *answer) bool { return p == varyAll || p == varyUnsure && !a.sure }

// pass is the helm.Cluster of one render.
type pass struct {
	*chartCluster
	purpose purpose
}

func (c *chartCluster) pass(purpose purpose) helm.Cluster {
	for _, r := range c.releases {
		if purpose == deliver {
			r.answers = nil
		}
	}
	return pass{c, purpose}
}

// Begin implements helm.Cluster.
func (p pass) Begin(ctx context.Context, identity helm.Identity) (helm.Installation, error) {
	r, err := p.release(ctx, identity)
	if err != nil {
		return helm.Installation{}, err
	}
	counts := map[callKey]int{}
	next := func(key callKey) callKey {
		counts[key]++
		key.Earlier = counts[key] - 1
		return key
	}
	return helm.Installation{ID: r.id, Revision: r.stored.Revision + 1, Upgrade: r.stored.Installed, Answer: func(call helm.Call) ([]string, error) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		key := next(callKey{Template: call.Template, Function: call.Function, Arguments: call.Arguments})
		switch known := r.known[key]; {
		case p.purpose == deliver:
			return r.deliver(call, key, next(callKey{Template: call.Template, Function: call.Function}))
		case known == nil:
			return call.Make()
		case p.purpose.varies(known):
			return otherThan(known.Result, call)
		default:
			return known.Result, nil
		}
	}}, nil
}

func (r *release) deliver(call helm.Call, key, slot callKey) ([]string, error) {
	known, offer := r.known[key], r.offers[slot]
	switch {
	case offer != nil && (known == nil || !slices.Equal(known.Result, offer)) && call.Fits(offer):
		known = &answer{recordedCall: recordedCall{callKey: key, Result: offer}}
	case known == nil || len(known.Result) == 0 || known.recorded && helm.HasExpired(known.Result):
		result, err := call.Make()
		if err != nil {
			return nil, err
		}
		known = &answer{recordedCall: recordedCall{callKey: key, Result: result}}
		if issuer := call.Issuer(); issuer != nil && issuer[1] == helm.LostKey {
			known.forgedFor = issuer[0]
		}
	}
	known.slot, r.known[key] = slot, known
	if !slices.Contains(r.answers, known) { // two overlays may render one base
		r.answers = append(r.answers, known)
	}
	return known.Result, nil
}

// otherThan returns a result that differs from the given one, if the call has any.
func otherThan(result []string, call helm.Call) (other []string, err error) {
	if moment, err := time.Parse(time.RFC3339Nano, result[0]); err == nil && call.Function == "now" {
		// It must differ in whatever unit it is printed.
		return []string{moment.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second + 111111111).Format(time.RFC3339Nano)}, nil
	}
	const attempts = 64
	for range attempts {
		other, err = call.Make()
		if err != nil || !slices.Equal(other, result) || len(result) > 1 {
			break
		}
	}
	return other, err
}
