package programs

import (
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// ssh insists on an account, and on keys that only their owner can read.
func ssh(p *process) status {
	args := parseLeading(p, "i o F p l P J L R D E b c m")
	p.Wait()
	p.Wording.Symptom = "No user exists for uid {uid}"
	if known := p.RequireAccount(); known.Failed() {
		return known
	}
	account, _ := p.Self()
	keys := args.all("i")
	for _, option := range args.all("o") {
		if key, found := strings.CutPrefix(option, "IdentityFile="); found {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 && account.Home != "" {
		keys = slices.DeleteFunc([]string{account.Home + "/.ssh/id_rsa", account.Home + "/.ssh/id_ecdsa", account.Home + "/.ssh/id_ed25519"},
			func(key string) bool { return !p.Exists(key) })
	}
	if len(keys) == 1 && p.Env["SSH_AUTH_SOCK"] == "" {
		if usable := privateKey(p, keys[0]); usable.Failed() {
			return usable
		}
	}
	if config, exists := p.Stat(account.Home + "/.ssh/config"); exists && !args.has("F") && (config.UID != 0 && config.UID != p.UID() || config.Mode&0o022 != 0) {
		p.Wording.Symptom = "Bad owner or permissions on {path}"
		return p.Object(finding.OpRequireMode, config)
	}
	if p.Name() != "ssh" {
		return p.Opaque()
	}
	return answers(p)
}

func sshKeygen(p *process) status {
	args := parseArgs(p, "t b N f C m")
	p.Wording.Symptom = "No user exists for uid {uid}"
	if known := p.RequireAccount(); known.Failed() {
		return known
	}
	if !args.has("f") || !args.only("t b N f C m q") {
		return p.Opaque()
	}
	p.Wording.Symptom = `Saving key "{path}" failed: {error}`
	p.Task.Umask |= 0o077
	return p.WriteFile(args.get("f"), dryrun.Something)
}

// privateKey is OpenSSH's check, which looks only at keys that the process owns.
func privateKey(p *process, name string) status {
	p.Wording.Symptom = `Load key "{path}": {error}`
	if read := p.Open(name); read.Failed() {
		return read
	}
	if key, exists := p.Stat(name); exists && key.UID == p.UID() && key.Mode&0o077 != 0 {
		return tooOpen(p, key, "WARNING: UNPROTECTED PRIVATE KEY FILE! Permissions for '{path}' are too open.")
	}
	return dryrun.Success
}

func tooOpen(p *process, file kernel.Info, symptom string) status {
	p.Wording.Symptom = symptom
	return p.Object(finding.OpRequireMode, file)
}
