package tekton

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// homeFiles returns the files that Tekton makes of an account's Secrets. Source: pkg/credentials.
func (t *taskRun) homeFiles(account string) []string {
	if t.Cluster == nil || t.Installation.flag("disable-creds-init", false) {
		return nil
	}
	var files []string
	holder, _ := t.Cluster.Find("ServiceAccount", t.namespace, account)
	for _, item := range holder.Get("secrets").Items() {
		secret, _ := t.Cluster.Find("Secret", t.namespace, item.Get("name").String())
		if len(holder.Rivals)+len(secret.Rivals) == 0 {
			files = append(files, credentialFiles(secret.Object)...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func credentialFiles(secret manifest.Object) (files []string) {
	const docker = ".docker/config.json"
	isFor := func(tool string) bool {
		return slices.ContainsFunc(secret.Get("metadata", "annotations").Keys(), func(key string) bool { return strings.HasPrefix(key, "tekton.dev/"+tool+"-") })
	}
	switch secret.Get("type").String() {
	case "kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg":
		files = append(files, docker)
	case "kubernetes.io/ssh-auth":
		if isFor("git") {
			files = append(files, ".ssh/config", ".ssh/id_"+secret.Name())
		}
	case "kubernetes.io/basic-auth":
		if isFor("git") {
			files = append(files, ".gitconfig", ".git-credentials")
		}
		if isFor("docker") {
			files = append(files, docker)
		}
	}
	return files
}
