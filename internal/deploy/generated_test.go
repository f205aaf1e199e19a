package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

const (
	shopRecord = "Secret/landfall.release.shop.app"
	secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
)

// withAndWithoutRecord runs a story twice. Without the record, a release is as Helm or the first landfall left it.
func withAndWithoutRecord(t *testing.T, story func(l *lab, installed func())) {
	t.Run("recorded", func(t *testing.T) { story(newFake(t), func() {}) })
	t.Run("unrecorded", func(t *testing.T) {
		l := newFake(t)
		story(l, func() { l.remove(shopRecord) })
	})
}

func TestRealChangesLandBesideMadeUpValues(t *testing.T) {
	for name, template := range map[string]string{
		"a line of a file":     `"db = {{ .Values.db }}\ncookie = {{ randAlphaNum 16 }}\n"`,
		"a URL":                `postgres://app:{{ randAlphaNum 12 }}@{{ .Values.db }}/app`,
		"two in one":           `"{{ randAlpha 9 }}:{{ randNumeric 9 }}@{{ .Values.db }}"`,
		"a date":               `"# written {{ now | date "Mon Jan 2 15:04:05 2006" }}\ndb = {{ .Values.db }}"`,
		"a hash":               `"key={{ randAlphaNum 8 | sha256sum }};db={{ .Values.db }}"`,
		"a number":             `"{{ randInt 0 60 }} * * * * backup {{ .Values.db }}"`,
		"base64 within":        `"db: {{ .Values.db }}\nkey: {{ randAlphaNum 20 | b64enc }}\nbytes: {{ randBytes 30 }}"`,
		"JSON":                 `{{ dict "db" .Values.db "id" uuidv4 "key" (randAscii 30) | toJson | quote }}`,
		"an indented key":      `{{ printf "db: %s\nkey: |%s" .Values.db (genPrivateKey "ecdsa" | nindent 2) | quote }}`,
		"a list of like lines": `"{{ range until 3 }}- password: {{ randAlphaNum 10 }}\n{{ end }}db: {{ .Values.db }}"`,
		"the keys of a map":    `{{ keys (dict "a" 1 "b" 2 "c" 3 .Values.db 4) | join "," }}`,
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutRecord(t, func(l *lab, installed func()) {
				chart := l.chartOf(secretHead+"  v: "+template, `{{ $_ := .Release.IsInstall }}`)
				l.succeeds(l.render(chart, "db=old-db"), Options{})
				before := l.value("s", "v")
				installed()
				holds(l.T, l.diff(l.render(chart, "db=new-db"), Options{}), "+  v: '*** (after)'")
				l.succeeds(l.render(chart, "db=new-db"), Options{}, "Secret/NS/s configured")
				same(l.T, "the value", l.value("s", "v"), strings.ReplaceAll(before, "old-db", "new-db"))
				l.rests(chart, "db=new-db")
				l.succeeds(l.render(chart, "db=old-db"), Options{})
				same(l.T, "the value", l.value("s", "v"), before)
			})
		})
	}
}

func TestRealTextThatTouchesAMadeUpOne(t *testing.T) {
	l := newFake(t)
	chart := l.chartOf(secretHead + `  v: "{{ .Values.before }}{{ randAlphaNum 12 }}{{ .Values.after }}"`)
	l.succeeds(l.render(chart), Options{})
	made := l.value("s", "v")
	for _, around := range [][2]string{{"ab", "cd"}, {"a", "d"}, {"x=", ";ssl"}, {"x=", ""}, {"", ""}, {"p", "ab"}} {
		l.succeeds(l.render(chart, "before="+around[0], "after="+around[1]), Options{})
		same(t, "the value", l.value("s", "v"), around[0]+made+around[1])
	}
	l.remove(shopRecord)
	l.fails(l.render(chart, "before=q,after=z"), Options{}, "data.v changes")
}

func TestUsersComeAndGo(t *testing.T) {
	withAndWithoutRecord(t, func(l *lab, installed func()) {
		chart := l.chartOf(secretHead + `  auth: "{{ range .Values.users }}{{ htpasswd . . }}\n{{ end }}"
  file: "{{ range .Values.users }}[{{ . }}]\nkey = {{ randAlphaNum 12 }}\nsum = {{ randAlphaNum 12 | sha1sum }}\n{{ end }}"`)
		l.succeeds(l.render(chart, "users={bob,carol}"), Options{})
		file := l.value("s", "file")
		installed()
		l.succeeds(l.render(chart, "users={ann,bob,carol}"), Options{})
		if now := l.value("s", "file"); !strings.HasSuffix(now, file) || strings.Count(now, strings.Split(file, "\n")[1]) > 1 || strings.Count(now, strings.Split(file, "\n")[2]) > 1 {
			l.Errorf("before:\n%s\nafter:\n%s", file, now)
		}
		l.succeeds(l.render(chart, "users={ann,bob,carol}"), Options{}, "Secret/NS/s unchanged")
		l.succeeds(l.render(chart, "users={al,carol}"), Options{})
		_, carols, _ := strings.Cut(file, "[carol]")
		holds(l.T, l.value("s", "file"), "[carol]"+carols)
		for line := range strings.Lines(l.value("s", "auth")) {
			user, hash, _ := strings.Cut(strings.TrimSpace(line), ":")
			if err := bcrypt.CompareHashAndPassword([]byte(hash), []byte(user)); err != nil {
				l.Error(user, err)
			}
		}
	})
}

func TestHashFollowsItsPassword(t *testing.T) {
	withAndWithoutRecord(t, func(l *lab, installed func()) {
		chart := l.chartOf(`{{ $own := randAlphaNum 12 }}` + "\n" + secretHead +
			"  auth: {{ htpasswd \"admin\" .Values.password | quote }}\n  own: {{ quote $own }}\n  hash: {{ bcrypt $own | quote }}")
		l.succeeds(l.render(chart, "password=one"), Options{})
		hash := l.value("s", "hash")
		installed()
		l.succeeds(l.render(chart, "password=one"), Options{}, "Secret/NS/s unchanged, done. keeps the live value of auth, hash, own")
		installed()
		l.succeeds(l.render(chart, "password=two"), Options{})
		if err := bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(l.value("s", "auth"), "admin:")), []byte("two")); err != nil {
			l.Error(err)
		}
		same(l.T, "the other hash", l.value("s", "hash"), hash)
		l.rests(chart, "password=two")
	})
}

func TestCertificateFollowsItsNames(t *testing.T) {
	withAndWithoutRecord(t, func(l *lab, installed func()) {
		chart := l.chartOf(`{{ $ca := genCA "ca" 30 }}{{ $own := genSignedCert "web" nil (list .Values.host) 30 $ca }}` + "\n" + secretHead +
			"  ca: {{ quote $ca.Cert }}\n  cert: {{ quote $own.Cert }}\n  key: {{ quote $own.Key }}")
		l.succeeds(l.render(chart, "host=a.test"), Options{})
		authority := l.value("s", "ca")
		installed()
		l.succeeds(l.render(chart, "host=a.test"), Options{}, "Secret/NS/s unchanged")
		l.succeeds(l.render(chart, "host=b.test"), Options{}, "Secret/NS/s configured")
		pair, err := tls.X509KeyPair([]byte(l.value("s", "cert")), []byte(l.value("s", "key")))
		if err != nil {
			l.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(l.value("s", "ca")))
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: "b.test", Roots: roots}); err != nil {
			l.Error(err)
		}
		// Only the record has the authority's key.
		same(l.T, "keeping the authority", l.value("s", "ca") == authority, strings.HasSuffix(l.Name(), "/recorded"))
		l.rests(chart, "host=b.test")
	})
}

func TestNewVersionOfAChartKeepsItsValues(t *testing.T) {
	withAndWithoutRecord(t, func(l *lab, installed func()) {
		plain, hashed := "  plain: {{ randAlphaNum 16 | quote }}\n", "  hashed: {{ randAlphaNum 16 | sha256sum | quote }}\n"
		l.succeeds(l.render(l.chartOf(secretHead+plain+hashed+`  file: "a = {{ randAlphaNum 16 }}\nb = {{ randAlphaNum 16 }}\n"`)), Options{})
		before := l.live("Secret/s")
		lines := strings.SplitAfter(l.value("s", "file"), "\n")
		installed()
		next := l.chartOf(secretHead + "  first: {{ randAlphaNum 16 | quote }}\n" + hashed + strings.Replace(plain, "16", "32", 1) +
			`  file: "new = {{ randAlphaNum 16 }}\nb = {{ randAlphaNum 16 }}\na = {{ randAlphaNum 16 }}\n"`)
		l.succeeds(l.render(next), Options{})
		for _, key := range []string{"plain", "hashed"} {
			same(l.T, key, stringAt(l.live("Secret/s"), "data", key), stringAt(before, "data", key))
		}
		holds(l.T, l.value("s", "file"), "new = ", lines[1]+lines[0])
		l.rests(next)
	})
}

func TestStopsWhereThePartsCannotBeToldApart(t *testing.T) {
	l := newFake(t)
	chart := l.chartOf(secretHead + `  v: {{ print .Values.password (randAlphaNum 8) | sha256sum | quote }}`)
	l.succeeds(l.render(chart, "password=one"), Options{})
	l.succeeds(l.render(chart, "password=two"), Options{}, "Secret/NS/s configured")
	before := l.value("s", "v")
	l.remove(shopRecord)
	l.succeeds(l.render(chart, "password=two"), Options{}, "Secret/NS/s unchanged")
	l.fails(l.render(chart, "password=three"), Options{}, "all.yaml:5", "data.v changes", "set that value")
	same(t, "the value", l.value("s", "v"), before)

	l.patch("Secret/s", `{data: {v: null}}`)
	l.succeeds(l.render(l.chartOf(secretHead+`  v: "cookie={{ randAlphaNum 16 }};"`)), Options{})
	l.fails(l.render(l.chartOf(secretHead+`  v: "session: '{{ randAlpha 16 }}'"`)), Options{}, "data.v changes")
}

func TestValuesThatTheUserChanges(t *testing.T) {
	l := newFake(t)
	chart := l.chartOf(`{{ $pw := .Values.password | default (randAlphaNum 12) }}` + "\n" + secretHead + "  password: {{ quote $pw }}\n  url: db://app:{{ $pw }}@db")
	l.succeeds(l.render(chart), Options{})
	first := l.value("s", "password")
	l.remove("Secret/s")
	l.succeeds(l.render(chart), Options{})
	lacks(t, l.value("s", "url"), first)

	l.succeeds(l.render(chart, "password=chosen-one"), Options{})
	l.succeeds(l.render(chart), Options{}, "Secret/NS/s unchanged")
	same(t, "the URL", l.value("s", "url"), "db://app:chosen-one@db")
}

func TestCopiesThatHaveDriftedApartStay(t *testing.T) {
	l := newFake(t)
	chart := l.chartOf(`{{ $pw := randAlphaNum 12 }}` + "\n" + secretHead + "  a: {{ quote $pw }}\n  b: {{ quote $pw }}")
	l.succeeds(l.render(chart), Options{})
	l.patch("Secret/s", `{data: {b: cm90YXRlZA==}}`)
	l.succeeds(l.render(chart), Options{}, "Secret/NS/s unchanged")
	l.rests(chart)
}

func TestChecksumRestartsOnlyForAChange(t *testing.T) {
	withAndWithoutRecord(t, func(l *lab, installed func()) {
		web := strings.Replace(deployment("web", "replicas: 0", sleeps), "metadata: {labels",
			`metadata: {annotations: {sum: {{ include "secret" . | sha256sum | quote }}, roll: {{ randAlphaNum 5 | quote }}, note: "{{ .Values.note }} {{ uuidv4 }}"}, labels`, 1)
		chart := l.chartOf(`{{ define "secret" }}`+secretHead+"  a: {{ randAlphaNum 9 | quote }}\n  user: {{ .Values.user }}{{ end }}"+`{{ include "secret" . }}`, web)
		annotation := func(key string) string {
			return stringAt(l.live("Deployment/web"), "spec", "template", "metadata", "annotations", key)
		}
		l.succeeds(l.render(chart, "user=ann,note=one"), Options{})
		sum, roll := annotation("sum"), annotation("roll")
		installed()
		l.succeeds(l.render(chart, "user=ann,note=one"), Options{}, "Deployment/NS/web unchanged")
		l.succeeds(l.render(chart, "user=ann,note=two"), Options{})
		holds(l.T, annotation("note"), "two ")
		l.succeeds(l.render(chart, "user=bob,note=two"), Options{})
		if annotation("sum") == sum || annotation("roll") == roll {
			l.Error("the pods do not restart")
		}
		l.rests(chart, "user=bob,note=two")
	})
}

func TestChecksumOverALookedUpPasswordRests(t *testing.T) {
	l := newFake(t)
	web := strings.Replace(deployment("web", "replicas: 0", sleeps), "metadata: {labels", `metadata: {annotations: {sum: {{ include "secret" . | sha256sum | quote }}}, labels`, 1)
	chart := l.chartOf(`{{ define "secret" }}`+secretHead+`  user: {{ .Values.user }}
  a: {{ with lookup "v1" "Secret" .Release.Namespace "s" }}{{ b64dec .data.a | quote }}{{ else }}{{ randAlphaNum 9 | quote }}{{ end }}{{ end }}{{ include "secret" . }}`, web)
	l.succeeds(l.render(chart, "user=ann"), Options{})
	l.succeeds(l.render(chart, "user=ann"), Options{}, "Deployment/NS/web unchanged")
	l.rests(chart, "user=ann")
	l.succeeds(l.render(chart, "user=bob"), Options{}, "Deployment/NS/web configured")
	l.rests(chart, "user=bob")
}

func TestChartSeesTheCluster(t *testing.T) {
	l := newFake(t)
	chart := l.chartOf(`{{- $old := lookup "v1" "Secret" .Release.Namespace "s" }}
{{- $pw := randAlphaNum 12 }}{{ if $old }}{{ $pw = b64dec $old.data.password }}{{ end }}
`+secretHead+`  password: {{ quote $pw }}
  url: postgres://app:{{ $pw }}@{{ .Values.host }}/app
  seen: "{{ len (lookup "v1" "ConfigMap" .Release.Namespace "").items }} {{ lookup "absent.test/v1" "Widget" "" "" | len }}"
  state: {{ ternary "new" "existing" .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}
  apis: {{ range list "policy/v1beta1" "policy/v1" "apps/v1/Deployment" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}`,
		configMap("c", `copy: "x{{ $pw }}x", host: {{ .Values.host }}`))
	l.succeeds(l.render(chart, "host=old-db"), Options{})
	password := l.value("s", "password")
	same(t, "the state", l.value("s", "state"), "new false 1")
	same(t, "the APIs", l.value("s", "apis"), "false true true")
	diff := l.diff(l.render(chart, "host=new-db"), Options{})
	holds(t, diff, "+  host: new-db")
	lacks(t, diff, password)
	l.succeeds(l.render(chart, "host=new-db"), Options{})
	same(t, "the URL", l.value("s", "url"), "postgres://app:"+password+"@new-db/app")
	same(t, "the state", l.value("s", "state"), "existing true 2")
	same(t, "what lookup saw", l.value("s", "seen"), "1 0")

	l.remove(shopRecord)
	l.succeeds(l.render(chart, "host=new-db"), Options{})
	same(t, "the state with no record", l.value("s", "state"), "existing true 2")
	l.succeeds(l.input(secretOf(`sh.helm.release.v1.shop.v7, labels: {owner: helm, name: shop, status: deployed, version: "7"}`, "")), Options{})
	l.succeeds(l.render(chart, "host=new-db"), Options{})
	same(t, "the state after Helm", l.value("s", "state"), "existing true 8")
}

func TestOneChartTwiceKeepsTwoPasswords(t *testing.T) {
	l := newFake(t)
	files := map[string]string{"kustomization.yaml": "resources: [a, b]"}
	for _, name := range []string{"a", "b"} {
		files[name+"/kustomization.yaml"] = "{namePrefix: " + name + "-, helmCharts: [{name: app}]}"
		files[name+"/charts/app/Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
		files[name+"/charts/app/values.yaml"] = "{}"
		files[name+"/charts/app/templates/s.yaml"] = secretHead + "  v: {{ randAlphaNum 12 | quote }}\n  hash: {{ randAlphaNum 12 | sha256sum | quote }}"
	}
	root := writeFiles(t, files)
	l.succeeds(l.render(root), Options{})
	if l.value("a-s", "v") == l.value("b-s", "v") || l.value("a-s", "hash") == l.value("b-s", "hash") {
		t.Error("the two releases share a value")
	}
	l.rests(root)
}

// Clusters hold this, so it must open for good.
func TestRecordOfVersion1Opens(t *testing.T) {
	l := newFake(t)
	const sample = `{"revision":4,"installed":true,"calls":[
	  {"template":"app/templates/all.yaml","function":"randAlphaNum","arguments":"466a7f53224842951507721c","result":["Recorded"]},
	  {"template":"app/templates/all.yaml","function":"randAlphaNum","arguments":"466a7f53224842951507721c","earlier":1,"result":["AndAgain"]},
	  {"template":"app/templates/all.yaml","function":"now","arguments":"e3b0c44298fc1c149afbf4c8","result":["2020-02-03T04:05:06Z"]}]}`
	store := func(key string) {
		l.succeeds(l.input(fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: landfall/release, metadata: {name: landfall.release.shop.app}, data: {%s: %s}}`,
			key, base64.StdEncoding.EncodeToString([]byte(sample)))), Options{})
	}
	store("record.v1")
	l.succeeds(l.render(l.chartOf(secretHead+`  v: {{ randAlphaNum 8 | upper }} {{ randAlphaNum 8 | lower }} {{ now | date "2006" }} {{ .Release.Revision }}`)), Options{})
	same(t, "the value", l.value("s", "v"), "RECORDED andagain 2020 5")
	store("record.v2")
	_, err := decodeRecord(l.live(shopRecord))
	holds(t, fmt.Sprint(err), "a later landfall")
}

// Lines come, go, move and change around a made-up part. It is found again, or else the doubt is raised.
func TestCounterpartsOfEditedTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/"[random.IntN(64)]
		}
		return string(text)
	}
	forms := []string{"key%d = %s\n", "url%d: db://user:%s@host/\n", "\"token%d\": \"%s\",\n", "export V%d=%s; "}
	for range 500 {
		var older, newer []string
		held := map[string]string{}
		for i := range 1 + random.IntN(5) {
			form, length := forms[random.IntN(len(forms))], 12+random.IntN(20)
			made, old := word(length), word(length)
			held[made] = old
			older = append(older, fmt.Sprintf(form, i, old), fmt.Sprintf("real%d = %d\n", i, random.IntN(3)))
			newer = append(newer, fmt.Sprintf(form, i, made), fmt.Sprintf("real%d = %d\n", i, random.IntN(3)))
		}
		random.Shuffle(len(newer), func(i, j int) { newer[i], newer[j] = newer[j], newer[i] })
		text := strings.Join(newer, "")
		var parts []span
		for made := range held {
			start := strings.Index(text, made)
			parts = append(parts, span{start, start + len(made)})
		}
		for i, found := range counterparts(text, parts, strings.Join(older, "")) {
			if want := held[parts[i].of(text)]; found.text != want {
				t.Fatalf("found %+v, not %s, for\n%s\nin\n%s", found, want, text, strings.Join(older, ""))
			}
		}
	}
}
