package workload

import "landfall/internal/manifest"

// A Run is a Tekton PipelineRun or TaskRun, or an Argo workflow: pods that run in a known order and
// may share volumes.
type Run struct {
	// Tree is the run as it was written. It is nil for a Pipeline or Task that
	// has no run in the input and is judged as "tkn start" would run it.
	Tree *manifest.Node
	// PodTemplatePath and AccountPath lead from Tree to the pod fields and the
	// service account of the whole run, whether or not it has them.
	PodTemplatePath, AccountPath []string
	// Home is a folder that the controller gives each pod and that any user may write, or "".
	Home string
	// Pods is ordered so that each pod comes after all that it follows.
	Pods []*Pod
}

// A Task holds the facts of a pod that is part of a Run.
type Task struct {
	// Name is the pipeline task's name, or the Task's own outside a pipeline.
	Name string
	// Combination describes the pod's row of a matrix, such as "os=linux".
	Combination string
	// At is the pipeline task, or the run outside a pipeline.
	At manifest.Position
	// Finally is true for a task that runs after all others, even if they fail.
	Finally bool
	// Conditional is true where a "when" may skip the task.
	Conditional bool
	// Doubt is the unknown that decides whether a failure of the task fails the run, or "".
	Doubt string
	// AfterUnread is true where an earlier task, which could not be read, may have changed a workspace.
	AfterUnread bool
	// Assistant marks the affinity assistant, which holds a run's claims from
	// before the first task until the end. Its only container is Injected.
	Assistant bool
	// WorkingDirs lists the folders that Tekton's working-dir-initializer makes
	// (0755, as its own user) in the /workspace emptyDir, with no workspace mounted.
	WorkingDirs []string
	// Scratch names the volumes of workspaces that end with the pod.
	Scratch []string
	// HomeFiles are the credentials that each step's entry point copies into its HOME, by their paths there.
	HomeFiles []string
	// Results are the files that each step's entry point reads once its command has ended.
	Results []string
	// Needed lists the results without which a later task fails the run.
	Needed []NeededResult
}

// A NeededResult is a file that task By takes a value from, at a place in the manifests.
type NeededResult struct {
	Path, By string
	At       manifest.Position
}

// A Script is the text that a container of a Run runs.
type Script struct {
	// Path is where the container finds it, with mode 0755.
	Path string
	// Text is the whole file, with parameters filled in.
	Text string
	// Preamble counts the lines that Tekton put before the user's text.
	Preamble int
	// At is the position of the script's value in the manifest.
	At manifest.Position
}
