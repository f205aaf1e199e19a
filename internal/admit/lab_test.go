package admit

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/testenv"
	"landfall/internal/workload"
)

const podsPerLabTest = 500

var labSeed = flag.Uint64("seed", 1, "the seed of the pods and policies that are sent to the lab")

// A lab is a real API server, and the prefix of what one test makes there.
type lab struct {
	*testing.T
	config          *rest.Config
	version, prefix string
}

func openLab(t *testing.T, version string) lab {
	config, err := clientcmd.BuildConfigFromFlags("", testenv.Lab(t, version))
	check(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return lab{t, config, version, fmt.Sprintf("admit-%x-", time.Now().UnixNano()&0xffffff)}
}

func (l lab) create(objects []object) {
	list, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": objects})
	check(l, err)
	kubectl := func(args ...string) {
		cmd := exec.CommandContext(context.WithoutCancel(l.Context()), "kubectl", append(args, "-f", "-")...)
		cmd.Stdin = strings.NewReader(string(list))
		if out, err := cmd.CombinedOutput(); err != nil {
			l.Fatalf("kubectl %s: %v\n%s", args[0], err, out)
		}
	}
	l.Cleanup(func() { kubectl("delete", "--wait=false", "--ignore-not-found") })
	kubectl("create", "--validate=false")
}

// namespace returns one with three accounts, in which every user may create pods.
func (l lab) namespace(name string, labels object) []object {
	account := func(account string, automount bool) object {
		return object{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": object{"name": account, "namespace": name}, "automountServiceAccountToken": automount}
	}
	return []object{
		{"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": name, "labels": labels}},
		account("app", true), account("db", false),
		roleBinding(name, "creators", "ClusterRole", "edit", object{"kind": "Group", "name": "system:authenticated"}),
	}
}

// snapshot sees the cluster as --cluster live does.
func (l lab) snapshot() *Server {
	given, err := cluster.Load(l.Context(), cluster.Options{Sources: []string{cluster.Live}, Connect: func() (*cluster.Connection, error) {
		return &cluster.Connection{Config: l.config, Namespace: "default"}, nil
	}})
	check(l, err)
	return New(given.With(nil, ""), Validators...)
}

// An answer is what must agree between the server and us.
type answer struct {
	Outcome, Policy string
	// Words are those of a refusal, sorted: policies are listed in no fixed order.
	Words        []string
	Pod          corev1.PodSecurityContext
	Containers   []corev1.SecurityContext
	AppArmor     []string
	RuntimeClass *string
	Volumes      []string
}

func (l lab) refusalAnswer(message string) answer {
	if strings.Contains(message, " is invalid: ") {
		return answer{Outcome: "invalid"} // its wording changes from release to release
	}
	if l.version == "1.24" { // Pod Security has since reworded the details of some checks
		message = regexp.MustCompile(` \([^)]*\)`).ReplaceAllString(message, "")
	}
	return answer{Outcome: "refused", Words: slices.Sorted(strings.FieldsSeq(strings.NewReplacer("[", " ", "]", " ").Replace(message)))}
}

func admissionAnswer(pod *corev1.Pod) answer {
	a := answer{Outcome: "admitted", Policy: pod.Annotations["kubernetes.io/psp"], Pod: *pod.Spec.SecurityContext, RuntimeClass: pod.Spec.RuntimeClassName}
	for _, c := range policy.Containers(pod) {
		a.Containers = append(a.Containers, *c.Context())
		a.AppArmor = append(a.AppArmor, pod.Annotations[corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+c.Name])
	}
	for _, volume := range pod.Spec.Volumes {
		a.Volumes = append(a.Volumes, policy.VolumeType(&volume))
	}
	return a
}

func (l lab) ask(text []byte, namespace string, requester workload.Requester) (answer, string) {
	config := dynamic.ConfigFor(l.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: requester.User, Groups: requester.Groups}
	client, err := rest.UnversionedRESTClientFor(config)
	check(l, err)
	result := client.Post().AbsPath("/api/v1/namespaces", namespace, "pods").Param("dryRun", "All").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(text).Do(l.Context())
	if err := result.Error(); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return l.refusalAnswer(err.Error()), err.Error()
	}
	body, err := result.Raw()
	check(l, err)
	var pod corev1.Pod
	check(l, json.Unmarshal(body, &pod))
	return admissionAnswer(&pod), ""
}

// agree compares the two answers to generated pods, and counts the server's by outcome.
func (l lab) agree(g generator, namespaces []string, hardenedPercent int) map[string]int {
	server, counts, retries := l.snapshot(), map[string]int{}, 10
	for i := range podsPerLabTest {
		namespace := namespaces[i%len(namespaces)]
		text, err := json.Marshal(g.pod(fmt.Sprint("p", i), namespace, g.IntN(20), g.chance(hardenedPercent)))
		check(l, err)
		requester := g.pick(workload.ServiceAccount("kube-system", "replicaset-controller"),
			workload.Requester{User: "ada", Groups: []string{"system:authenticated"}},
			workload.Requester{User: "bo", Groups: []string{"builders", "system:authenticated"}}).(workload.Requester)
		pod := workload.Expand(objectsOf(l, string(text)), workload.Options{Requester: requester}).Pods[0]
		for {
			want, message := l.ask(text, namespace, requester)
			verdict := server.Admit(pod)
			got := l.refusalAnswer(verdict.Message)
			if verdict.Runs() {
				got = admissionAnswer(verdict.Pod)
			}
			diff := cmp.Diff(want, got, cmpopts.EquateEmpty())
			// The server's caches lag behind new objects, and other tests may add policies.
			if diff != "" && retries > 0 {
				time.Sleep(500 * time.Millisecond)
				server, retries = l.snapshot(), retries-1
				continue
			}
			counts[want.Outcome]++
			if diff != "" {
				l.Errorf("%s\nserver: %s\nours:   %s\n(-server +ours):\n%s", text, message, verdict.Message, diff)
			}
			if len(verdict.Defaults) > 0 {
				counts["changed"]++
			}
			break
		}
	}
	l.Log(counts)
	return counts
}

func (l lab) expectEach(counts map[string]int, least int, outcomes ...string) {
	for _, outcome := range outcomes {
		if counts[outcome] < least {
			l.Errorf("only %d pods were %s; the generator covers too little", counts[outcome], outcome)
		}
	}
}

func TestLab124PodSecurityPolicy(t *testing.T) {
	l, g := openLab(t, "1.24"), newGenerator(*labSeed, false)
	var objects []object
	var policies, namespaces []string
	for i := range 40 {
		policies = append(policies, fmt.Sprint("zz-", l.prefix, i))
		objects = append(objects, g.psp(policies[i]))
	}
	for _, name := range []string{"landfall-a", "landfall-b"} {
		objects = append(objects, object{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": object{"name": name}, "handler": "runc"})
	}
	for i := range 10 {
		name, labels := fmt.Sprint(l.prefix, i), object{}
		g.maybe(labels, 30, "pod-security.kubernetes.io/enforce", "baseline", "restricted")
		namespaces, objects = append(namespaces, name), append(objects, l.namespace(name, labels)...)
		for j := range 7 {
			objects = append(objects, g.grant(name, j, policies)...)
		}
	}
	l.create(objects)
	l.expectEach(l.agree(g, namespaces, 20), 50, "admitted", "changed", "refused")
}

func TestLabPodSecurity(t *testing.T) {
	l, g := openLab(t, "1.34"), newGenerator(*labSeed, true)
	var objects []object
	var namespaces []string
	for _, level := range []string{"privileged", "baseline", "restricted"} {
		for _, version := range []string{"", "latest", "v1.18", "v1.22", "v1.28", "v1.36"} {
			name, labels := fmt.Sprint(l.prefix, len(namespaces)), object{"pod-security.kubernetes.io/enforce": level}
			if version != "" {
				labels["pod-security.kubernetes.io/enforce-version"] = version
			}
			namespaces, objects = append(namespaces, name), append(objects, l.namespace(name, labels)...)
			if level == "privileged" {
				break
			}
		}
	}
	l.create(objects)
	l.expectEach(l.agree(g, namespaces, 60), 20, "admitted", "refused", "invalid")
}
