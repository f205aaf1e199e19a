package check

import (
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/workload"
)

func TestFingerprintCoversEveryFieldOfAPod(t *testing.T) {
	printWith := func(change func(*node.Pod)) fingerprint {
		at := manifest.NewSource("pod.yaml", nil).At(1, 1)
		pod := &node.Pod{Workload: &workload.Pod{Task: &workload.Task{}, Tree: manifest.NewString("x", at)}}
		pod.Processes = []*node.Process{{Pod: pod}}
		change(pod)
		return fingerprintOf(pod)
	}
	plain := printWith(func(*node.Pod) {})
	if printWith(func(*node.Pod) {}) != plain {
		t.Error("equal pods, read twice, differ")
	}
	for name, change := range map[string]func(*node.Pod){
		"a task's condition": func(p *node.Pod) { p.Workload.Task.Conditional = true },
		"a process's folder": func(p *node.Pod) { p.Processes[0].Dir = "/srv" },
		"a line":             func(p *node.Pod) { p.Workload.Tree.At.Line++ },
		"a group of zero":    func(p *node.Pod) { p.FSGroup = &node.ID{} },
	} {
		if printWith(change) == plain {
			t.Errorf("%s does not count", name)
		}
	}
}
