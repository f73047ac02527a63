//go:build deploy

package deploy_test

import (
	"encoding/base64"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// objects are Kubernetes objects by "Kind/name".
type objects map[string]node

func parseObjects(t *testing.T, manifests string) objects {
	t.Helper()
	found := objects{}
	for _, object := range parse(t, manifests) {
		found[object.at("kind").String()+"/"+object.at("metadata", "name").String()] = object
	}
	return found
}

func render(t *testing.T, values string) objects {
	t.Helper()
	return parseObjects(t, run(t, command(t, "helm", "template", "aura", chart, "--namespace", "agents", "--values", "-"), values))
}

func (o objects) pod() node { return o["Deployment/aura"].at("spec", "template", "spec") }

// data is the content of a ConfigMap or Secret, which must exist.
func (o objects) data(t *testing.T, kind string, name node) map[string]string {
	t.Helper()
	object, exists := o[kind+"/"+name.String()]
	if !exists {
		t.Fatalf("there is no %s %s", kind, name)
	}
	data := map[string]string{}
	for key, value := range object.at("stringData").members() {
		data[key] = value.String()
	}
	for key, value := range object.at("data").members() {
		data[key] = value.String()
		if kind == "Secret" {
			decoded, err := base64.StdEncoding.DecodeString(data[key])
			if err != nil {
				t.Fatal(err)
			}
			data[key] = string(decoded)
		}
	}
	return data
}

// folderOf stands in for a claim's volume. It is the same for each pod.
func (o objects) folderOf(t *testing.T, claim node) string {
	t.Helper()
	key := "folder/" + claim.String()
	if o[key].value == nil {
		o[key] = node{t.TempDir()}
	}
	return o[key].String()
}

var imageEnv = regexp.MustCompile(`(?m)^ENV (.*)`)

// start does a kubelet's work: it runs the binary with the image's variables and the container's args,
// env and files. Only the addresses differ, and the mounts are under the working folder.
func (o objects) start(t *testing.T, pod node) *testkit.Server {
	t.Helper()
	container := pod.at("containers", 0)
	options := testkit.Options{Files: map[string]string{}, Env: strings.Fields(imageEnv.FindStringSubmatch(readFile(t, "Dockerfile"))[1])}
	for _, source := range container.at("envFrom").items() {
		for name, value := range o.data(t, "Secret", source.at("secretRef", "name")) {
			options.Env = append(options.Env, name+"="+value)
		}
	}
	for _, variable := range container.at("env").items() {
		value := variable.at("value").String()
		if ref := variable.at("valueFrom", "secretKeyRef"); ref.value != nil {
			value = o.data(t, "Secret", ref.at("name"))[ref.at("key").String()]
		}
		options.Env = append(options.Env, variable.at("name").String()+"="+value)
	}
	volumes, claims, mounted := map[string]map[string]string{}, map[string]string{}, []string{}
	for _, volume := range pod.at("volumes").items() {
		if name := volume.at("name").String(); volume.at("secret").value != nil {
			volumes[name] = o.data(t, "Secret", volume.at("secret", "secretName"))
		} else if claim := volume.at("persistentVolumeClaim", "claimName"); claim.value != nil {
			claims[name] = o.folderOf(t, claim)
		} else {
			volumes[name] = o.data(t, "ConfigMap", volume.at("configMap", "name"))
		}
	}
	for _, mount := range container.at("volumeMounts").items() {
		if folder := claims[mount.at("name").String()]; folder != "" {
			mounted = append(mounted, "="+mount.at("mountPath").String(), "="+folder)
		}
		for name, content := range volumes[mount.at("name").String()] {
			options.Files[path.Join(".", mount.at("mountPath").String(), name)] = content
		}
	}
	local := strings.NewReplacer(append(mounted, "=/", "=./")...)
	for _, arg := range container.at("args").items() {
		options.Args = append(options.Args, local.Replace(arg.String()))
	}
	if !slices.Contains(options.Args, "--host=0.0.0.0") || !slices.Contains(options.Args, "--port="+container.at("ports", 0, "containerPort").String()) {
		t.Errorf("with %v the server is not on the container's port", options.Args)
	}
	options.Args = append(options.Args, "--host=127.0.0.1", "--port=0", "--metrics-addr=127.0.0.1:0")
	server := testkit.Start(t, options)
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		if path := container.at(probe, "httpGet", "path").String(); path != "" {
			testkit.Eventually(t, probe+" passes", func() bool { return status(t, a2atest.Client{URL: server.URL}, path) == http.StatusOK })
		}
	}
	return server
}

func caller(url string) a2atest.Client {
	return a2atest.Client{URL: url, Binding: a2atest.RPC}.With("Authorization", "Bearer "+token)
}

func card(t *testing.T, client a2atest.Client) node {
	t.Helper()
	_, body := client.Fetch(t, http.MethodGet, "/.well-known/agent-card.json", "")
	return parse(t, body)[0]
}
