package cluster

import (
	"strconv"
	"strings"
)

// A TektonRelease is a minor version of Tekton Pipelines, in order: v0.22 is 22 and v1.9 is 1009.
type TektonRelease int

// The first release with each behaviour, from https://github.com/tektoncd/pipeline at its tags.
const (
	TektonImageHomeByDefault       TektonRelease = 24   // pkg/apis/config/feature_flags.go
	TektonQuietScripts             TektonRelease = 32   // pkg/pod/script.go: "set -e" in place of "set -xe"
	TektonStepInitContainer        TektonRelease = 32   // pkg/pod/pod.go
	TektonImageHomeAlways          TektonRelease = 33   // pkg/pod/pod.go: the two flags are gone
	TektonNonRootInitializer       TektonRelease = 33   // cmd/workingdirinit, in place of a shell
	TektonPrepareContainer         TektonRelease = 36   // pkg/pod/pod.go
	TektonWithoutAlpha             TektonRelease = 39   // config/300-*.yaml
	TektonWithoutResources         TektonRelease = 46   // config/300-resource.yaml is gone
	TektonSecurityContextFlag      TektonRelease = 49   // pkg/pod/pod.go
	TektonMergedPodTemplates       TektonRelease = 50   // pkg/apis/pipeline/v1/pipelinerun_types.go
	TektonAssistantTakesContext    TektonRelease = 63   // pkg/reconciler/pipelinerun/affinity_assistant.go
	TektonWithoutClusterTasks      TektonRelease = 1000 // config/300-crds
	TektonStable                   TektonRelease = 1000 // from here on, releases are taken to refuse what the linked one does
	TektonAssistantTakesAccount    TektonRelease = 1009 // pkg/reconciler/pipelinerun/affinity_assistant.go
	TektonAssistantOnForOpenShift  TektonRelease = 1009 // tektoncd/operator turned it off up to at least its v0.76
	TektonSecurityContextByDefault TektonRelease = 1016 // config/config-feature-flags.yaml
	TektonAfterLinked              TektonRelease = 1017 // may have fields that the linked one lacks
)

// tektonOfChannel returns the Tekton in a channel of OpenShift Pipelines, or "". Source: version-compatibility-matrix.json
// and config/downstream/releases of https://github.com/openshift-pipelines/hack.
func tektonOfChannel(channel string) string {
	return map[string]string{
		"pipelines-1.7": "v0.33", "pipelines-1.8": "v0.37", "pipelines-1.9": "v0.41", "pipelines-1.10": "v0.44", "pipelines-1.11": "v0.47",
		"pipelines-1.12": "v0.50", "pipelines-1.13": "v0.53", "pipelines-1.14": "v0.56", "pipelines-1.15": "v0.59", "pipelines-1.16": "v0.62",
		"pipelines-1.17": "v0.65", "pipelines-1.18": "v0.68", "pipelines-1.19": "v0.69", "pipelines-1.20": "v1.3", "pipelines-1.21": "v1.6",
		"pipelines-1.22": "v1.9", "pipelines-1.23": "v1.12", "pipelines-1.24": "v1.15",
	}[channel]
}

// tektonOfOpenShift returns the newest Tekton that OpenShift 4.N can have, by the same source, or "" if it still gets new ones.
func tektonOfOpenShift(minor int) string {
	return map[int]string{7: "v0.22.0", 8: "v0.24", 9: "v0.33", 10: "v0.44", 11: "v0.47", 12: "v0.56", 13: "v0.56"}[minor]
}

// Has reports whether the version is that release or a later one. A version that is not known is the newest.
func (t Tekton) Has(first TektonRelease) bool {
	majorText, rest, _ := strings.Cut(strings.TrimPrefix(t.Version, "v"), ".")
	minorText, _, _ := strings.Cut(rest, ".")
	major, majorErr := strconv.Atoi(majorText)
	minor, minorErr := strconv.Atoi(minorText)
	return majorErr != nil || minorErr != nil || TektonRelease(major*1000+minor) >= first
}

// subscribedTekton returns the version that the cluster's Subscriptions to OpenShift Pipelines agree on, or "".
func (c *View) subscribedTekton() (version string) {
	if c.Platform != OpenShift {
		return ""
	}
	for _, entry := range c.OfKind("operators.coreos.com", "Subscription") {
		for _, subscription := range entry.Variants() {
			if subscription.Get("spec", "name").String() != "openshift-pipelines-operator-rh" {
				continue
			}
			own := tektonOfChannel(subscription.Get("spec", "channel").String())
			if own == "" || version != "" && own != version || c.IsForeign(entry) {
				return ""
			}
			version = own
		}
	}
	return version
}
