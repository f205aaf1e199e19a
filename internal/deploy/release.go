package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/render/helm"
)

// release is one chart, as the cluster knows it and as this run renders it.
type release struct {
	helm.Identity
	id        string
	address   kube.Address // of its record
	stored    record       // with Revision 0 if nothing is known of the release
	hasRecord bool

	known   map[callKey]*answer  // what each call is to return
	offers  map[callKey][]string // what the cluster holds, by the call's slot; nil once that is ruled out
	answers []*answer            // of the last render to deliver, in order
	fields  map[string]string    // the next record's
}

func (c *chartCluster) release(ctx context.Context, identity helm.Identity) (*release, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if known := c.releases[identity]; known != nil {
		return known, nil
	}
	r := &release{Identity: identity, address: secretsIn(cmp.Or(identity.Namespace, c.namespace)).Named(recordName(identity, 0))}
	r.id = strings.Join([]string{r.address.Namespace, r.address.Name, identity.Place}, " ")
	c.releases[identity] = r
	return r, c.load(ctx, r)
}

// recordName holds the chart's name too, as many releases go by the default one.
func recordName(identity helm.Identity, repeat int) string {
	chart := strings.Join(strings.FieldsFunc(strings.ToLower(identity.Chart), func(r rune) bool { return r > 'z' || !isAlphanumeric(byte(r)) }), "-")
	name := "landfall.release." + identity.Name + "." + cmp.Or(strings.Trim(chart[:min(len(chart), 100)], "-"), "chart")
	if repeat > 0 {
		name += "." + strconv.Itoa(repeat+1)
	}
	return name
}

// load reads what the cluster knows of a release: its record, or else Helm's history.
func (c *chartCluster) load(ctx context.Context, r *release) error {
	r.hasRecord = false
	r.stored, r.known, r.offers, r.fields = record{}, map[callKey]*answer{}, map[callKey][]string{}, map[string]string{}
	live, err := c.client.Get(ctx, r.address)
	switch {
	case apierrors.IsForbidden(err): // the dry run says so, if the chart needs a record
		return nil
	case err != nil:
		return fmt.Errorf("reading the record of release %s: %w", r.Name, err)
	case live != nil:
		r.hasRecord = true
		r.stored, err = decodeRecord(live)
		if err != nil {
			return err
		}
	}
	for _, stored := range r.stored.Calls {
		r.known[stored.callKey] = &answer{recordedCall: stored, recorded: true}
	}
	history, err := c.client.List(ctx, r.address.Collection, metav1.ListOptions{LabelSelector: "owner=helm,status in (deployed,failed),name=" + r.Name})
	for _, revision := range history {
		number, _ := strconv.Atoi(metadata(revision, "labels", "version"))
		r.stored.Revision, r.stored.Installed = max(r.stored.Revision, number), true
	}
	return fault(err)
}

// placeReleases corrects what the first render had to assume, and reports whether it must be repeated.
func (c *chartCluster) placeReleases(ctx context.Context, objects []manifest.Object) (changed bool, err error) {
	repeats := map[string]int{}
	for _, r := range c.sorted() { // overlays may tell two releases apart by a prefix or a namespace of their own
		first := r.address.Namespace + "/" + recordName(r.Identity, 0)
		if name := recordName(r.Identity, repeats[first]); name != r.address.Name {
			r.address.Name, changed = name, true
			if err := c.load(ctx, r); err != nil {
				return false, err
			}
		}
		repeats[first]++
	}
	// A release with no record was installed if its objects are there.
	for _, object := range objects {
		r := c.releaseOf(object)
		if r == nil || r.stored.Revision > 0 || !chartOf(object.Node).Historic || !newItem(object).showsInstall() {
			continue
		}
		live, err := c.live(ctx, object)
		if fault(err) != nil {
			return false, err
		}
		if live != nil {
			r.stored.Revision, r.stored.Installed, changed = 1, true, true
		}
	}
	return changed, nil
}

// showsInstall is false for what is often there before a first install.
func (it *item) showsInstall() bool {
	return it.hook == nil && it.stage.rank != definitions
}

// isUpgrade reports whether the item's release was installed before. Without a record, its objects tell.
func (p *Plan) isUpgrade(of *release) bool {
	if of != nil && of.stored.Revision > 0 {
		return of.stored.Installed
	}
	return slices.ContainsFunc(p.items, func(it *item) bool { return it.release == of && it.live != nil && it.showsInstall() })
}
