package node

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// checkStart creates the container on new volumes and executes its command, to see what the runtime would refuse.
func (p *Process) checkStart(ctx context.Context) {
	if p.Image == nil || !p.User.Known || p.refuseRelativeDir() {
		return
	}
	sandbox := NewDisks().Mount(p.Pod, false)
	sandbox.allowForOthers()
	task, denial := sandbox.create(ctx, p, false)
	if denial == nil {
		p.checkWorkDir(task)
		denial = p.execute(task)
	}
	switch {
	case denial == nil:
		p.Running = task.Credentials
	case denial.Is(kernel.EIO):
		p.giveUp(true, "image %s could not be read: %s", p.Spec.Image, denial.Unknown)
	case denial.Is(kernel.ELOOP):
		p.giveUp(true, "image %s has a loop of links at %s", p.Spec.Image, denial.Path)
	case denial.Unknown != "":
	case task != nil:
		p.reportExec(ctx, denial)
	default:
		p.reportCreation(denial)
	}
}

// allowForOthers marks the volumes in which another container or pod may have left something by the time this one starts.
func (s *Sandbox) allowForOthers() {
	for volume, attachment := range s.Attached {
		if volume.Kind != Projected && (volume.ID != "" || s.Pod.hasOtherWriter(volume)) {
			attachment.Files.Walk(func(_ string, entry *kernel.Attributes, _ kernel.Content) {
				entry.Unlisted, entry.Unknown = "another container may write here first", "another container may change this first"
			})
		}
	}
}

// hasOtherWriter is false for a lone container beside injected ones that do not mount the volume.
func (p *Pod) hasOtherWriter(volume *Volume) bool {
	writers := 0
	for _, container := range p.Workload.Containers {
		mounts := slices.ContainsFunc(container.Tree.Get("volumeMounts").Items(), func(mount *manifest.Node) bool { return mount.Get("name").String() == volume.Name })
		if mounts || container.Role != workload.Injected {
			writers++
		}
	}
	return writers > 1
}

func (p *Process) refuseRelativeDir() bool {
	dir := p.Spec.WorkingDir
	if dir == "" || path.IsAbs(dir) || placeholder.In(dir) || strings.Contains(dir, "$(") {
		return false
	}
	p.report(finding.Finding{
		Rule: finding.WorkdirDenied, Message: "will not start: its working directory is not an absolute path", At: p.workDirAt(),
		Symptom: "StartError: Cwd must be an absolute path", Fix: "begin workingDir with a /",
	})
	return true
}

func (p *Process) execute(task *kernel.Task) *kernel.Denial {
	if len(p.Argv) == 0 {
		p.report(finding.Finding{
			Rule: finding.StartRefused, Message: "will not start: it has no command",
			At: p.ArgvAt, Label: "the image has no ENTRYPOINT or CMD, and the container sets neither command nor args",
			Symptom: "CreateContainerError: no command specified", Fix: "set command",
		})
		return nil
	}
	searchPath, _ := p.Getenv("PATH")
	searched := !strings.Contains(p.Argv[0], "/")
	if placeholder.HasUnknown(p.Argv[0]) || searched && placeholder.HasUnknown(searchPath) || placeholder.HasUnknown(p.Dir) && !path.IsAbs(p.Argv[0]) {
		return &kernel.Denial{Errno: kernel.ENOENT, Unknown: "the command is known only at run time"}
	}
	file, denial := task.LookPath(p.Argv[0], searchPath)
	if denial == nil {
		_, denial = task.Exec(file)
	}
	if denial.Is(kernel.ENOENT) && searched && p.EnvOpen && file == "" {
		denial.Unknown = "an envFrom may set PATH"
	}
	return denial
}

func (p *Process) reportExec(ctx context.Context, denial *kernel.Denial) {
	command, blocker := p.Argv[0], denial.Blocker
	f := finding.Finding{
		Rule: finding.ExecDenied, Message: "will not start: its command cannot be executed", At: p.ArgvAt,
		Symptom: fmt.Sprintf("exec %s: %s", command, strings.ToLower(denial.Errno.Text())),
	}
	switch hiding, hidden := p.mountOverCommand(ctx, denial); {
	case hiding != nil:
		f.At, f.Label = hiding.At, fmt.Sprintf("volume %s hides %s, which the image has", hiding.Volume.Name, hidden)
		f.Fix = "mount the volume elsewhere, or mount its files one by one with subPath"
		blocker.Mount = nil
	case denial.Is(kernel.EPERM):
		f.Label = fmt.Sprintf("%s has the file capability %s, which the container lacks", denial.Path, denial.Needs)
		f.Because = append([]manifest.Note{remark("the kernel refuses such a file even to root, and even if the program would never use it")}, p.CapsWhy...)
		f.Fix = fmt.Sprintf("add %s to the container's capabilities, or remove it from the file with setcap -r", denial.Needs)
	case denial.Is(kernel.EACCES):
		p.explainMode(&f, denial)
	case denial.Is(kernel.ENOEXEC):
		f.Label, f.Fix = denial.Path+" is not a binary and does not begin with #!", "make #!/bin/sh its very first bytes, or run it with sh"
	case strings.HasSuffix(denial.Path, "\r"):
		f.Label = fmt.Sprintf("the #! line of %s ends in a carriage return", command)
		f.Fix = "save the script with Unix line ends"
	default:
		p.explainAbsence(&f, denial)
	}
	if denial.Refused() {
		f.Denials = []finding.Denial{Describe(finding.OpExecute, denial, p.Credentials)}
	}
	if blocker.Mount != nil && blocker.Mount.Name != "" {
		f.Because = append(f.Because, note(blocker.Mount.At, "volume %s is mounted at %s, and hides what the image has there", blocker.Mount.Name, blocker.Mount.Path))
	}
	if p.Container.ContinueOnError {
		f.Severity, f.Message = finding.Warning, "will fail, and the task go on: its command cannot be executed"
	}
	p.report(f)
}

// commandInImage looks for the command in the image alone, with nothing mounted.
func (p *Process) commandInImage(ctx context.Context) (*kernel.Task, kernel.Info, *kernel.Denial) {
	bare := kernel.NewFS(ctx, p.Image).Admin(kernel.FromImage)
	bare.Dir = p.Dir
	searchPath, _ := p.Getenv("PATH")
	file, denial := bare.LookPath(p.Argv[0], searchPath)
	if denial != nil {
		return nil, kernel.Info{}, denial
	}
	info, denial := bare.Stat(file)
	return bare, info, denial
}

// EntryScript returns the text of the image's script that the command names, or "".
func (p *Process) EntryScript(ctx context.Context) string {
	bare, info, denial := p.commandInImage(ctx)
	if denial != nil || info.Format != image.Script {
		return ""
	}
	content, _ := bare.ReadFile(info.Path)
	return string(content.Data)
}

// mountOverCommand returns the mount that hides a missing command, or its interpreter, and the path of that in the image.
func (p *Process) mountOverCommand(ctx context.Context, missing *kernel.Denial) (*Mount, string) {
	if !missing.Is(kernel.ENOENT) {
		return nil, ""
	}
	bare, info, denial := p.commandInImage(ctx)
	if denial != nil {
		return nil, ""
	}
	if other, denial := bare.Stat(missing.Path); denial == nil && path.IsAbs(missing.Path) {
		info = other
	}
	for i, mount := range p.Mounts {
		if mount.At.Known() && mount.Volume.Name != "" && strings.HasPrefix(info.Path, strings.TrimSuffix(mount.Path, "/")+"/") {
			return &p.Mounts[i], info.Path
		}
	}
	return nil, ""
}

func (p *Process) explainMode(f *finding.Finding, denial *kernel.Denial) {
	blocker := denial.Blocker
	f.Label = fmt.Sprintf("%s is %d:%d with mode %04o, and uid %d may not execute it", blocker.Path, blocker.UID, blocker.GID, blocker.Mode, p.User.Value)
	f.Fix = fmt.Sprintf("run chmod a+rx %s in the image", blocker.Path)
	switch {
	case blocker.IsDir() && blocker.Path == denial.Path:
		f.Label, f.Fix = blocker.Path+" is a folder", "name the program itself"
	case blocker.Origin == kernel.FromVolume:
		f.Fix = "set defaultMode: 0555 on volume " + blocker.Mount.Name + ", or run the script with sh"
	case blocker.Mode&0o111 != 0:
		f.Because = append(f.Because, p.User.Why...)
	}
}

func (p *Process) explainAbsence(f *finding.Finding, denial *kernel.Denial) {
	command := p.Argv[0]
	f.Label, f.Fix = fmt.Sprintf("image %s has no %s", p.Spec.Image, denial.Path), "correct the command, or use an image that has it"
	if denial.Path == command && !strings.Contains(command, "/") {
		searchPath, _ := p.Getenv("PATH")
		f.Because = []manifest.Note{remark("PATH is %s", searchPath)}
		f.Symptom = fmt.Sprintf("exec: %q: executable file not found in $PATH", command)
	}
	if strings.Contains(command, " ") {
		f.Fix = "give each word of the command as an item of its own"
	}
}

// reportCreation reports a mount or a working directory that the runtime cannot make.
func (p *Process) reportCreation(denial *kernel.Denial) {
	for _, mount := range p.Mounts {
		if denial.Is(kernel.ENOTDIR) && mount.isCertain() && (mount.Path == denial.Path || path.Base(mount.Path) == path.Base(denial.Path)) && denial.Path != p.Dir {
			p.reportMount(mount, denial)
			return
		}
	}
	if !strings.HasPrefix(p.Dir, denial.Blocker.Path) {
		p.giveUp(true, "the container's file system cannot be set up: %s", denial)
		return
	}
	f := finding.Finding{
		Rule: finding.WorkdirDenied, Message: "will not start: its working directory cannot be entered",
		At: p.workDirAt(), Label: denial.Blocker.Path + " is not a folder",
		Symptom: fmt.Sprintf("RunContainerError: mkdir %s: %s", p.Dir, strings.ToLower(denial.Errno.Text())),
		Fix:     "set workingDir to a folder that exists",
	}
	if denial.Is(kernel.EROFS) {
		f.Label = p.Dir + " does not exist, and cannot be made"
		f.Because = []manifest.Note{note(denial.Blocker.Mount.At, "volume %s is mounted read-only", denial.Blocker.Mount.Name)}
	}
	p.report(f)
}

func (p *Process) reportMount(mount Mount, denial *kernel.Denial) {
	f := finding.Finding{
		Rule: finding.StartRefused, Message: "will not start: a volume cannot be mounted at " + mount.Path, At: mount.At,
		Label:   "mounts a folder, but " + denial.Blocker.Path + " is a file",
		Symptom: "RunContainerError: error mounting to rootfs at " + mount.Path + ": not a directory",
		Fix:     "mount one key there with subPath, or mount the volume on a folder",
	}
	if denial.Blocker.IsDir() {
		f.Label, f.Fix = "mounts one file, but "+denial.Blocker.Path+" is a folder", "end mountPath with the file's name"
	} else if mount.SubPath != "" && denial.Blocker.Path == denial.Path {
		f.Rule, f.Key, f.Fix = finding.MissingReference, "subPath "+path.Clean(mount.SubPath), "set subPath to one of the volume's keys"
		f.Because = []manifest.Note{note(mount.Volume.At, "volume %s has no file %s, so the kubelet makes a folder of that name", mount.Volume.Name, mount.SubPath)}
	}
	p.report(f)
}

// checkWorkDir warns of the one release of runc that enters the working directory as the container's user.
func (p *Process) checkWorkDir(task *kernel.Task) {
	if !p.Pod.Runtime.mayEnterAsUser {
		return
	}
	user := *task
	user.Credentials = task.AfterExec()
	denial := user.Chdir(p.Dir)
	if !denial.Is(kernel.EACCES) || denial.Unknown != "" {
		return
	}
	blocker := denial.Blocker
	p.report(finding.Finding{
		Rule: finding.WorkdirDenied, Severity: finding.Warning, Message: "may not start: its user may not enter its working directory",
		At:    p.workDirAt(),
		Label: fmt.Sprintf("%s is %d:%d with mode %04o, and the container is uid %d", blocker.Path, blocker.UID, blocker.GID, blocker.Mode, p.User.Value),
		Because: append([]manifest.Note{remark("it depends on the node's runc: 1.0.0-rc93, which came with %s, enters the folder as that user", p.Pod.Runtime.Name)},
			p.User.Why...),
		Symptom: fmt.Sprintf("CreateContainerError: chdir to cwd (%q) set in config.json failed: permission denied", p.Dir),
		Fix:     "set workingDir to a folder that every user may enter, such as /",
		Denials: []finding.Denial{Describe(finding.OpEnter, denial, user.Credentials)},
	})
}

func (p *Process) workDirAt() manifest.Position {
	if p.Spec.WorkingDir != "" {
		return p.Container.At("workingDir")
	}
	return p.Container.At("image")
}

// Describe returns the facts of a denied call, for the tools that act on a finding.
func Describe(operation finding.Operation, denial *kernel.Denial, by kernel.Credentials) finding.Denial {
	facts := finding.Denial{Operation: operation, Errno: string(denial.Errno), UID: by.UID, GID: by.GID, Path: denial.Path}
	if denial.Needs != 0 && (by.UID == 0 || operation == finding.OpExecute && denial.Is(kernel.EPERM)) { // a file's capabilities work for any user
		facts.Capabilities = denial.Needs.Names()
	}
	if denial.Blocker.Mount != nil {
		AddObstacle(&facts, denial.Blocker)
	}
	return facts
}

// AddObstacle adds to the facts of a denial the entry that was in the way, and its volume.
func AddObstacle(facts *finding.Denial, blocker kernel.Info) {
	facts.Obstacle = &finding.Obstacle{Path: blocker.Path, UID: blocker.UID, GID: blocker.GID, Mode: blocker.Mode, Folder: blocker.IsDir()}
	if blocker.Mount.Name != "" {
		facts.Volume, facts.MountPath = blocker.Mount.Name, blocker.Mount.Path
	}
}
