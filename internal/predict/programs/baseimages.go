package programs

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the launchers, written in Python, of phusion/baseimage and of osixia/light-baseimage, which grew out of it.

const pythonError = "PermissionError: {error}: '{path}'"

// myInit is phusion's /sbin/my_init.
func myInit(p *process) status {
	const variables = "/etc/container_environment"
	args := parseArgs(p, "")
	importVariables(p, variables, false)
	p.Wording.Symptom = pythonError
	return inSteps(p,
		func() status {
			if !p.Exists(variables) {
				return dryrun.Success
			}
			return inOrder(func() status { return p.WriteIn(variables) }, func() status { return p.WriteFile(variables+".sh", dryrun.Unknown) })
		},
		func() status {
			if args.has("skip-startup-files") {
				return dryrun.Success
			}
			return runHooks(p, append(entries(p, "/etc/my_init.d"), "/etc/rc.local"), variables)
		},
		func() status {
			services := dryrun.Success
			if !args.has("skip-runit") {
				services = p.Start("/usr/bin/runsvdir", "-P", "/etc/service")
			}
			return beside(p, services, args.operands)
		},
	)
}

// beside runs the command that a launcher was given, if any. The container then ends with that, whatever its services do.
func beside(p *process, services status, command []string) status {
	if len(command) == 0 {
		return services
	}
	services.Ignored()
	return p.Start(command...)
}

// Where osixia's launcher is, and what it keeps.
const (
	osixiaLauncher  = "/container/tool/run"
	osixiaRun       = "/container/run"
	osixiaVariables = osixiaRun + "/environment"
)

// An osixiaStart is one run of that launcher. Each folder of services may have a startup.sh and a process.sh.
type osixiaStart struct {
	*process
	args     commandLine
	services string
	given    map[string]string // the container's own variables
}

func osixia(p *process) status {
	o := &osixiaStart{process: p, args: parseArgs(p, "l loglevel o run-only wait-state c cmd"), services: "/container/service", given: p.Env}
	if o.args.has("c cmd o run-only keepalive-force") {
		return p.Opaque()
	}
	p.Wording.Symptom = pythonError
	return inSteps(p, o.makeFolders, o.makeExportFile, o.copyServices, func() status { return o.setVariables(true) }, o.startUp,
		func() status { return o.WriteFile(osixiaRun+"/state/startup-done", "") },
		func() status { return o.setVariables(o.args.has("keep-startup-env")) },
		o.serve,
	)
}

func (o *osixiaStart) makeFolders() status {
	return each([]string{"process", "startup", "state", "environment"}, func(name string) status { return o.MkdirAll(osixiaRun+"/"+name, 0o777) })
}

func (o *osixiaStart) makeExportFile() status {
	const exported = osixiaVariables + ".sh"
	if o.Exists(exported) {
		return dryrun.Success
	}
	return inOrder(func() status { return o.WriteFile(exported, "") }, func() status {
		if gid, known := o.GroupID("docker_env"); known {
			return o.Chown(exported, 0, gid, true)
		}
		return dryrun.Success
	})
}

func (o *osixiaStart) copyServices() status {
	if !o.args.has("copy-service") {
		return dryrun.Success
	}
	source := o.services
	o.services = osixiaRun + "/service"
	if o.Exists(o.services) {
		o.services = source
		return dryrun.Success
	}
	made := o.Mkdir(o.services, 0o777)
	if !made.Failed() { // it only warns of a file that it cannot copy
		quiet := *o.process
		copier{process: &quiet, recursive: true, follow: true}.copy(source, o.services)
	}
	return made
}

// setVariables gives the scripts the defaults of the image's files, of which the first counts.
func (o *osixiaStart) setVariables(forStartUp bool) status {
	o.Env = maps.Clone(o.given)
	level := table{"none": "0", "error": "1", "warning": "2", "debug": "4", "trace": "5"}[o.args.get("l loglevel")]
	maps.Copy(o.Env, table{"CONTAINER_SERVICE_DIR": o.services, "CONTAINER_STATE_DIR": osixiaRun + "/state", "CONTAINER_LOG_LEVEL": cmp.Or(level, "3")})
	if o.args.has("e skip-env-files") {
		return dryrun.Success
	}
	o.readVariables("/container/environment", forStartUp)
	// It means to give the folder mode 0700, but writes that in decimal. Even its owner then needs DAC_OVERRIDE.
	const folderMode = 700
	if o.Task.Access(osixiaRun, kernel.Write) == nil {
		o.Task.Chmod(osixiaVariables, folderMode)
	}
	return inOrder(func() status { return o.WriteIn(osixiaVariables) }, func() status { return o.WriteFile(osixiaVariables+".sh", dryrun.Unknown) })
}

func (o *osixiaStart) readVariables(folder string, forStartUp bool) {
	defer o.Descend()()
	if folder == "/container/environment" || forStartUp && folder == "/container/environment/startup" {
		importVariables(o.process, folder, false)
	}
	if info, exists := o.Stat(folder); exists && info.Unlisted != "" {
		o.LoseVariables(nil)
	}
	var below []string
	for _, file := range entries(o.process, folder) {
		switch info, _ := o.Stat(file); {
		case info.IsDir():
			below = append(below, file)
		case among(path.Ext(file), ".yaml .json") && (forStartUp || !strings.Contains(path.Base(file), ".startup.")):
			o.readVariableFile(file)
		}
	}
	for _, inner := range below {
		o.readVariables(inner, forStartUp)
	}
}

func (o *osixiaStart) readVariableFile(file string) {
	text := o.Peek(file)
	if !dryrun.Known(text) {
		o.LoseVariables(nil)
		return
	}
	documents, err := manifest.Parse(manifest.NewSource(file, []byte(text)))
	var values map[string]any
	if err != nil || len(documents) == 0 || documents[0].Decode(&values) != nil {
		return
	}
	for name, value := range values {
		if _, set := o.Env[name]; set {
			continue
		}
		o.Env[name] = pythonText(value)
		if o.MayHaveVariable(name) { // an earlier file, or the pod, may have set it
			o.Env[name] = dryrun.Unknown
		}
	}
}

func pythonText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case []any, map[string]any:
		return dryrun.Something
	}
	return scalarText(value)
}

// scripts returns each service's executable file of a name.
func (o *osixiaStart) scripts(name string) (files []string) {
	for _, home := range entries(o.process, o.services) {
		if file := home + "/" + name; isExecutable(o.process, file) {
			files = append(files, file)
		}
	}
	return files
}

func (o *osixiaStart) startUp() status {
	if o.args.has("s skip-startup-files") {
		return dryrun.Success
	}
	return runHooks(o.process, o.scripts("startup.sh"), osixiaVariables)
}

func (o *osixiaStart) serve() status {
	var services []service
	for _, file := range o.scripts("process.sh") {
		if !o.args.has("p skip-process-files") {
			services = append(services, service{path.Base(path.Dir(file)), func() status { return o.Start(file) }})
		}
	}
	if len(services) == 1 { // which it does not restart
		return beside(o.process, services[0].start(), o.args.operands)
	}
	return beside(o.process, supervise(o.process, services), o.args.operands)
}
