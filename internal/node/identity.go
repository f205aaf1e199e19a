package node

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// setIdentity works out the user and groups, as far as they can be known.
func (p *Process) setIdentity() {
	account := p.setUser()
	p.setGroup(account)
	p.setGroups(account)
	p.Credentials = p.Credentials.As(p.User.Value, p.Group.Value)
	p.checkMapped()
}

// effectiveID returns the container's field if it is set, else the pod's.
func (p *Process) effectiveID(field string, own, pods *int64) (ID, bool) {
	switch {
	case own != nil:
		return p.fieldID(field, *own), true
	case pods != nil:
		return p.Pod.fieldID(field, *pods), true
	}
	return ID{}, false
}

func (p *Process) runAsUser() (ID, bool) {
	return p.effectiveID("runAsUser", p.security().RunAsUser, p.Pod.security().RunAsUser)
}

// imageUser is USER as the kubelet takes it: the group is thrown away.
func (p *Process) imageUser() (name string, uid int64, numeric bool) {
	name, _, _ = strings.Cut(p.Image.Config.User, ":")
	uid, err := strconv.ParseInt(cmp.Or(name, "0"), 10, 64)
	return name, uid, err == nil
}

// setUser returns the user's line in the image's passwd file, if it has one.
func (p *Process) setUser() *user.User {
	var account *user.User
	if id, set := p.runAsUser(); set || p.Image == nil {
		p.User = id
		if own := p.Container.ImageUser; own != nil && !set {
			p.User = ID{Value: *own, Known: true, From: "image USER"}
		}
	} else if name, uid, numeric := p.imageUser(); name == "" {
		p.User = ID{Known: true, From: "default", Why: []manifest.Note{
			remark("neither the pod, a policy nor image %s names a user, so it is root", p.Spec.Image),
		}}
	} else {
		p.User = ID{Value: uid, Known: numeric, From: "image USER", Why: []manifest.Note{
			note(p.Container.At("image"), "image %s has USER %s", p.Spec.Image, p.Image.Config.User),
		}}
		if !numeric {
			account = p.accounts.userWhere(func(u user.User) bool { return u.Name == name })
			if account == nil {
				p.reportUnknownUser(name)
				return nil
			}
			p.User.Value, p.User.Known = int64(account.Uid), true
		}
	}
	if account == nil && p.User.Known {
		account = p.accounts.userWithID(p.User.Value)
	}
	if account != nil {
		p.User.Name = account.Name
	}
	return account
}

func (p *Process) reportUnknownUser(name string) {
	symptom := "no users found"
	if p.Pod.Runtime.crio {
		symptom = "unable to find user " + name
	}
	p.report(finding.Finding{
		Rule: finding.UserUnknown, Message: "will not start: its image's user has no account",
		At: p.Container.At("image"), Label: fmt.Sprintf("USER is %s, which the image's /etc/passwd does not list", name),
		Symptom: "CreateContainerError: " + symptom,
		Fix:     "set runAsUser to a number, or add the account to the image's last stage",
	})
}

func (p *Process) setGroup(account *user.User) {
	id, set := p.effectiveID("runAsGroup", p.security().RunAsGroup, p.Pod.security().RunAsGroup)
	switch {
	case set:
	case p.Image == nil || !p.User.Known:
		return
	case account != nil:
		id = ID{Value: int64(account.Gid), Known: true, From: "image passwd", Why: []manifest.Note{
			remark("the image's /etc/passwd gives %s the group %d", account.Name, account.Gid),
		}}
	default:
		id = ID{Known: true, From: "default", Why: []manifest.Note{
			remark("the image has no account with uid %d and no runAsGroup is set, so the group is 0", p.User.Value),
		}}
	}
	if !set && p.User.From == "image USER" && strings.Contains(p.Image.Config.User, ":") {
		id.Why = append(id.Why, remark("the kubelet ignores the group in USER %s", p.Image.Config.User))
	}
	id.Name = p.accounts.groupName(id.Value)
	p.Group = id
}

func (p *Process) setGroups(account *user.User) {
	pod := p.Pod
	groups := pod.extraGroups()
	strict := pod.wantsStrictGroups()
	if account != nil && !strict {
		for _, group := range p.accounts.groups {
			if slices.Contains(group.List, account.Name) && (group.Name != account.Name || pod.Runtime.keepsNamesake) {
				groups = append(groups, ID{Value: int64(group.Gid), Known: true, From: "image group", Why: []manifest.Note{
					remark("the image's /etc/group lists %s as a member", account.Name),
				}})
			}
		}
	}
	if p.Group.Known && pod.Runtime.addsPrimaryGroup {
		groups = append(groups, ID{Value: p.Group.Value, Known: true, From: "gid", StandIn: p.Group.StandIn, Why: []manifest.Note{
			remark("%s adds the process's own group", pod.Runtime.Name),
		}})
	}
	slices.SortStableFunc(groups, func(a, b ID) int { return cmp.Compare(a.Value, b.Value) })
	p.Groups = slices.CompactFunc(groups, func(a, b ID) bool { return a.Value == b.Value })
	for i := range p.Groups {
		p.Groups[i].Name = p.accounts.groupName(p.Groups[i].Value)
		p.Credentials.Groups = append(p.Credentials.Groups, p.Groups[i].Value)
	}
	p.GroupsKnown = p.Group.Known && (strict || p.Image != nil && p.User.Known)
}

// extraGroups returns the groups that the kubelet sends for every container.
func (p *Pod) extraGroups() []ID {
	var groups []ID
	if p.FSGroup != nil {
		groups = append(groups, *p.FSGroup)
	}
	for _, gid := range p.security().SupplementalGroups {
		groups = append(groups, p.fieldID("supplementalGroups", gid))
	}
	for _, claim := range p.Workload.Claims {
		const annotation = "pv.beta.kubernetes.io/gid"
		bound := p.node.boundVolume(p.Workload.Manifest.Namespace, p.claimOf(claim))
		mark := bound.Get("metadata", "annotations", annotation)
		if gid, err := strconv.ParseInt(mark.String(), 10, 64); err == nil {
			groups = append(groups, ID{Value: gid, Known: true, From: "volume", Why: []manifest.Note{
				note(mark.At, "the PersistentVolume's annotation %s adds this group", annotation),
			}})
		}
	}
	return groups
}

// checkMapped refuses an id that the pod's user namespace does not have.
func (p *Process) checkMapped() {
	for _, id := range append([]ID{p.User, p.Group}, p.Groups...) {
		if p.Pod.MaxID > 0 && id.Value > p.Pod.MaxID && !id.StandIn {
			p.report(finding.Finding{
				Rule: finding.StartRefused, Message: fmt.Sprintf("will not start: its user namespace has no id %d", id.Value),
				At: p.Pod.Workload.At("spec", "hostUsers"), Label: fmt.Sprintf("maps only the ids 0 to %d", p.Pod.MaxID),
				Because: id.Why, Symptom: "RunContainerError: unable to setup user: invalid argument",
				Fix: fmt.Sprintf("use ids up to %d, or remove hostUsers", p.Pod.MaxID),
			})
			return
		}
	}
}
