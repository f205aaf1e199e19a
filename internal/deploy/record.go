package deploy

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// The record of a release is JSON, under one key of a Secret. The key gives the version of the format.
const (
	recordType = "landfall/release"
	recordKey  = "record.v1"
)

// record is what the next render of a chart needs to know of this one.
type record struct {
	Revision int `json:"revision"`
	// Installed is false until an apply has succeeded.
	Installed bool           `json:"installed"`
	Calls     []recordedCall `json:"calls,omitempty"`
	// Fields has, for each field that may hold other text than was rendered, a digest of what was.
	Fields map[string]string `json:"fields,omitempty"`
}

type recordedCall struct {
	callKey
	Result []string `json:"result"`
	// Shown says that an object holds the result as it is.
	Shown bool `json:"shown,omitempty"`
	// StandIn says that the live objects may come from an earlier result, which is not known.
	StandIn bool `json:"standIn,omitempty"`
}

func decodeRecord(secret *kube.Object) (stored record, err error) {
	text, err := base64.StdEncoding.DecodeString(stringAt(secret, "data", recordKey))
	if err != nil || json.Unmarshal(text, &stored) != nil {
		return record{}, &manifest.Error{
			Object:  manifest.Ref(secretKind, secret.GetNamespace(), secret.GetName()),
			Message: "the record of this release is damaged, or is that of a later landfall: it has no readable " + recordKey,
			Hint:    "use that version, or delete the Secret to have the chart's generated values read from the live objects",
		}
	}
	return stored, nil
}

// addRecords adds the record of each release that needs one. It is written before the
// release's objects, so a run that is killed loses no value that some of them already hold.
func (p *Plan) addRecords() {
	for _, r := range p.charts.sorted() {
		own := filter(slices.Concat(p.items, p.skipped), func(it *item) bool { return it.release == r })
		if len(own) == 0 || len(r.answers) == 0 && !r.hasRecord && !slices.ContainsFunc(own, func(it *item) bool {
			return it.hook != nil && it.Action != Skip || chartOf(it.source.Node).Historic
		}) {
			continue
		}
		namespace := r.address.Namespace
		node, _ := manifest.FromValue(map[string]any{ // such a value always converts
			"apiVersion": "v1", "kind": secretKind, "type": recordType, "metadata": map[string]any{"name": r.address.Name, "namespace": namespace},
		}, manifest.Position{})
		it := newItem(manifest.Object{Node: node})
		it.record, it.Object, it.stage = r, it.ref(namespace), stage{phase: recording, rank: supplies}
		p.items = append(p.items, it)
	}
}

func (p *Plan) records() []*item {
	return filter(p.items, func(it *item) bool { return it.record != nil })
}

// isRecord is also true of the record of a release that is no longer rendered.
func (it *item) isRecord() bool {
	return it.record != nil || it.kind() == secretKind && stringAt(it.live, "type") == recordType
}

// nextRecord returns the record as it is before the objects are applied, or after.
func (p *Plan) nextRecord(r *release, applied bool) record {
	next := record{Revision: r.stored.Revision + 1, Installed: applied || p.isUpgrade(r), Fields: maps.Clone(r.stored.Fields)}
	if applied {
		next.Fields = maps.Clone(r.fields)
		maps.DeleteFunc(next.Fields, func(field, _ string) bool { return !p.standsIn && !isRestartTrigger(field) })
	}
	if len(next.Fields) == 0 {
		next.Fields = nil
	}
	for _, one := range r.answers {
		if one.forgedFor == "" {
			one.StandIn = !one.sure && p.standsIn
			next.Calls = append(next.Calls, one.recordedCall)
		}
	}
	return next
}

func (it *item) setRecord(content record) {
	text, _ := json.Marshal(content) // it holds only texts and numbers
	it.desired.Object["data"] = map[string]any{recordKey: base64.StdEncoding.EncodeToString(text)}
}

func (p *Plan) fillRecords(context.Context) error {
	for _, it := range p.records() {
		it.setRecord(p.nextRecord(it.record, false))
	}
	return nil
}

// spareRecords leaves the record of a release alone if nothing else about it changes.
func (p *Plan) spareRecords(context.Context) error {
	for _, it := range filter(p.records(), func(it *item) bool { return it.live != nil }) {
		next := p.nextRecord(it.record, true)
		next.Revision--
		sameSet := metadata(it.live, "labels", partOfLabel) == metadata(it.desired, "labels", partOfLabel)
		if sameSet && reflect.DeepEqual(next, it.record.stored) && !slices.ContainsFunc(p.items, func(other *item) bool {
			return other.release == it.record && other.Action != Unchanged
		}) {
			it.Action, it.write = Unchanged, false
		}
	}
	return nil
}

// closeRecords notes that the releases are installed.
func (p *Plan) closeRecords(ctx context.Context) error {
	return parallel.For(ctx, kube.Parallelism, filter(p.records(), func(it *item) bool { return it.write }), func(it *item) error {
		it.setRecord(p.nextRecord(it.record, true))
		if isSettled(it.desired, it.live) {
			return nil
		}
		return p.write(ctx, it)
	})
}
