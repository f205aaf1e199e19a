// Package gates makes Kubernetes' own code act as that of an earlier release.
//
// Its feature gates are global to the process, so the work of one release is done at a time.
package gates

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"
	_ "k8s.io/kubernetes/pkg/features" // registers the gates
)

// The releases, N of 1.N, that can be emulated. Newest is the one that is linked.
const (
	Oldest = 24
	Newest = 37
)

var (
	mutex   sync.Mutex
	idle    = sync.NewCond(&mutex)
	current = Newest
	working int
)

var setUp = sync.OnceFunc(func() {
	klog.SetLogger(klog.Logger{}) // the zero value discards
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
})

// As does some work with the default gates of Kubernetes 1.minor. The work must not call As.
func As[T any](minor int, work func() T) T {
	enter(min(max(minor, Oldest), Newest))
	defer leave()
	return work()
}

func enter(minor int) {
	setUp()
	mutex.Lock()
	defer mutex.Unlock()
	for working > 0 && current != minor {
		idle.Wait()
	}
	if current != minor {
		// It fails only for a gate that was set by hand, and none is.
		_ = feature.DefaultMutableFeatureGate.SetEmulationVersion(version.MajorMinor(1, uint(minor)))
		current = minor
	}
	working++
}

func leave() {
	mutex.Lock()
	defer mutex.Unlock()
	working--
	if working == 0 {
		idle.Broadcast()
	}
}
