package programs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// This file has the utilities that read and change /etc/passwd and /etc/group.

func id(p *process) status {
	args := parseArgs(p, "")
	var account dryrun.Account
	var found status
	uid, groups := p.Task.UID, append([]int64{p.Task.GID}, p.Task.Groups...)
	if who := args.operand(0); who != "" {
		account, found = p.User(who)
		if found.Failed() {
			return found
		} else if found.Unsure() {
			return answers(p)
		}
		uid, groups = account.UID, p.GroupsOf(account)
	}
	switch {
	case args.has("u user") && args.has("n name"):
		if args.operand(0) == "" {
			found = whoami(p)
			if found.Failed() {
				p.Print(fmt.Sprintln(uid))
			}
			return found
		}
		p.Print(account.Name + "\n")
	case args.has("u user"):
		p.Print(fmt.Sprintln(uid))
	case args.has("g group") && args.has("n name"):
		name, _, _ := p.Group(fmt.Sprint(groups[0]))
		p.Print(cmp.Or(name, dryrun.Unknown) + "\n")
	case args.has("g group"):
		p.Print(fmt.Sprintln(groups[0]))
	case args.has("G groups") && !args.has("n name"):
		others := slices.DeleteFunc(slices.Clone(groups), func(gid int64) bool { return gid == groups[0] })
		p.Print(strings.Trim(fmt.Sprint(append(groups[:1:1], others...)), "[]") + "\n")
	default:
		return prints(p)
	}
	return dryrun.Success
}

func whoami(p *process) status {
	switch account, found := p.Self(); {
	case found.Unsure():
		return answers(p)
	case found.Succeeded():
		p.Print(account.Name + "\n")
		return found
	}
	return missesAccount(p, "{name}: cannot find name for user ID {uid}")
}

// missesAccount ends a look-up of the process's own uid that finds nothing.
func missesAccount(p *process, symptom string) status {
	p.Wording.Symptom = symptom
	result := p.RequireAccount()
	if !result.Failed() { // it was waived
		if among(p.Name(), "id whoami") {
			p.Print("stranger\n")
		} else {
			p.Print(fmt.Sprintf("stranger:x:%d:%d::/:/bin/sh\n", p.UID(), p.Task.GID))
		}
	}
	return result
}

func getent(p *process) status {
	args := parseArgs(p, "s")
	database, key := args.operand(0), args.operand(1)
	if !among(database, "passwd group") || key == "" || !dryrun.Known(key) {
		return answers(p)
	}
	text := p.Database(database)
	for _, line := range lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && (fields[0] == key || fields[2] == key) {
			p.Print(line + "\n")
			return dryrun.Success
		}
	}
	switch {
	case !dryrun.Known(text):
		return answers(p)
	case database == "passwd" && key == fmt.Sprint(p.UID()):
		p.Quiet = true
		return missesAccount(p, "getent passwd {uid} finds nothing")
	}
	return status{Code: 2}
}

// lockAccounts checks that the account files can be changed.
func lockAccounts(p *process) status {
	p.Wording.Symptom = "{name}: cannot lock /etc/passwd: {error}"
	if _, opened := p.Create("/etc/passwd", true); !opened.Succeeded() {
		return opened
	}
	return p.WriteIn("/etc") // for the lock, and the file that replaces it
}

// editAccounts changes the lines of "passwd" or "group". An edit that rests on an unknown makes the whole file one.
func editAccounts(p *process, database string, edit func(entries [][]string) [][]string) status {
	if locked := lockAccounts(p); !locked.Succeeded() {
		return locked
	}
	var entries [][]string
	for _, line := range lines(p.Database(database)) {
		entries = append(entries, strings.Split(line, ":"))
	}
	var edited []string
	for _, fields := range edit(entries) {
		edited = append(edited, strings.Join(fields, ":"))
	}
	text := joinLines(edited)
	if p.Doubt != "" || !dryrun.Known(strings.Join(p.Args, "")) {
		text = dryrun.Unknown + "\n"
		if among(p.Name(), "useradd adduser groupadd addgroup") {
			text = p.Database(database) + text
		}
	}
	p.SpendText(len(text))
	p.Task.Forced().WriteFile("/etc/"+database, kernel.Content{Data: []byte(text)})
	return dryrun.Success
}

func addEntry(p *process, database string, fields ...string) status {
	return editAccounts(p, database, func(entries [][]string) [][]string { return append(entries, fields) })
}

// changeField changes one field of the entry with a name.
func changeField(p *process, database, name string, field int, change func(string) string) status {
	return editAccounts(p, database, func(entries [][]string) [][]string {
		for _, fields := range entries {
			if fields[0] == name && field < len(fields) {
				fields[field] = change(fields[field])
			}
		}
		return entries
	})
}

func forgetAccounts(database string) func(*process) status {
	return func(p *process) status {
		return editAccounts(p, database, func([][]string) [][]string { return [][]string{{dryrun.Unknown}} })
	}
}

func addGroup(p *process) status {
	args := parseArgs(p, "g K gid")
	switch {
	case len(args.operands) == 2:
		return joinGroups(p, args.operand(0), args.operand(1))
	case !args.has("g gid"):
		return addEntry(p, "group", dryrun.Unknown)
	}
	return addEntry(p, "group", args.operand(0), "x", args.get("g gid"), "")
}

func joinGroups(p *process, user, groups string) status {
	return each(strings.FieldsFunc(groups, func(r rune) bool { return r == ',' }), func(group string) status {
		name, _, _ := p.Group(group)
		return changeField(p, "group", name, 3, func(members string) string { return strings.TrimPrefix(members+","+user, ",") })
	})
}

// addUser knows an account whose uid is given. What id the program would choose is unknown.
func addUser(p *process) status {
	args := parseArgs(p, "u g G s d h c k K p uid gid groups ingroup shell home home-dir gecos comment")
	name, uid, primary, others := args.operand(0), args.get("u uid"), args.get("g gid ingroup"), args.get("G groups")
	if p.Name() == "adduser" && len(args.operands) == 2 {
		return joinGroups(p, name, args.operand(1))
	}
	if p.Name() == "adduser" { // to BusyBox, -g is a comment and -G the primary group
		primary, others = args.get("G gid ingroup"), ""
	}
	gid, known := p.GroupID(cmp.Or(primary, uid))
	home := cmp.Or(args.get("d h home home-dir"), "/home/"+name)
	if (p.Name() == "adduser" && !args.has("H no-create-home") || args.has("m create-home")) && !p.Exists(home) && p.Task.MkdirAll(home, 0o755) == nil {
		giveHome(p, home, p.UID(), uid)
	}
	if uid == "" || !known {
		return addEntry(p, "passwd", dryrun.Unknown)
	}
	added := addEntry(p, "passwd", name, "x", uid, fmt.Sprint(gid), "", home, "/bin/sh")
	if added.Succeeded() && primary == "" {
		added = addEntry(p, "group", name, "x", uid, "")
	}
	return inOrder(func() status { return added }, func() status { return joinGroups(p, name, others) })
}

// giveHome hands the files that one uid has in a home folder to another, which may be unknown.
func giveHome(p *process, home string, from int64, to string) {
	uid, known := p.UserID(to)
	if !known {
		p.LoseOwnershipOf(home)
		return
	}
	walk(p, home, true, func(name string, info kernel.Info) status {
		if info.UID == from {
			p.Task.Lchown(name, uid, kernel.Keep)
		}
		return dryrun.Success
	})
}

func modifyUser(p *process) status {
	args := parseArgs(p, "u g G s d c l p uid gid groups shell home comment login")
	name := last(args.operands)
	account, _ := p.User(name)
	if !args.only("u g G a o s c p d uid gid groups append non-unique shell comment home") {
		return forgetAccounts("passwd")(p)
	}
	result := joinGroups(p, name, args.get("G groups"))
	set := func(field int, old, value string) {
		if value != "" && value != old && !result.Failed() { // with no changes it takes no lock
			result = changeField(p, "passwd", name, field, func(string) string { return value })
		}
	}
	if uid := args.get("u uid"); uid != "" && uid != fmt.Sprint(account.UID) {
		set(2, "", uid)
		if account.Home != "/" && result.Succeeded() {
			giveHome(p, cmp.Or(args.get("d home"), account.Home), account.UID, uid)
		}
	}
	if gid, known := p.GroupID(args.get("g gid")); known {
		set(3, fmt.Sprint(account.GID), fmt.Sprint(gid))
	} else if args.has("g gid") {
		set(3, "", dryrun.Unknown)
	}
	set(5, account.Home, args.get("d home"))
	return result
}

// modifyGroup also moves the accounts whose primary group it is.
func modifyGroup(p *process) status {
	args := parseArgs(p, "g n gid new-name")
	name, gid := last(args.operands), args.get("g gid")
	_, old, found := p.Group(name)
	if !found.Succeeded() || !args.only("g o gid non-unique") {
		return forgetAccounts("group")(p)
	}
	if changed := changeField(p, "group", name, 2, func(string) string { return gid }); changed.Failed() {
		return changed
	}
	return editAccounts(p, "passwd", func(entries [][]string) [][]string {
		for _, fields := range entries {
			if len(fields) > 3 && fields[3] == fmt.Sprint(old) {
				fields[3] = gid
			}
		}
		return entries
	})
}
