package peers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// checkConnect returns all that the command prints, and its exit code.
func checkConnect(t *testing.T, options testkit.Options) (string, int) {
	t.Helper()
	options.Args = append([]string{"check", "--connect"}, options.Args...)
	cmd := testkit.Command(t, options)
	output, _ := cmd.CombinedOutput() // the exit code is returned
	return string(output), cmd.ProcessState.ExitCode()
}

func TestCheckReachesEveryKindOfPeerAndStartsNoWork(t *testing.T) {
	t.Parallel()
	goSDK, kuru := startGoPeer(t), startKuru(t)
	js, _ := startNodePeer(t, "peer.js")
	js03, _ := startNodePeer(t, "peer-v03.js")
	inner := remotes{"inner": at(goSDK.url+"/rpc", "1.0", true)}.start(t).URL + "/agents/inner"
	agents := remotes{
		"js": fmt.Sprintf("card_url = %q", js), "js-rest": at(js+"/rest", "rest", false), "js-03": fmt.Sprintf("card_url = %q", js03),
		"gateway": fmt.Sprintf("card_url = %q", inner), "gateway-rest": at(inner+"/a2a/v1", "rest", false),
		"kuru": fmt.Sprintf("url = %q\nheaders = { Authorization = 'Bearer %s' }", kuru.url, kuruToken),
	}
	for protocol, url := range goSDK.endpoints() {
		agents["go-"+strings.ReplaceAll(protocol, ".", "")] = at(url, protocol, false)
	}
	if output, exit := checkConnect(t, agents.options()); exit != 0 || strings.Count(output, "remote agent: reached") != len(agents) {
		t.Errorf("exit code %d after:\n%s", exit, output)
	}
	if work := goSDK.all(); len(work) > 0 {
		t.Errorf("the peer did %q", work)
	}
}

func TestCheckNamesThePeersThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	goSDK, gone := startGoPeer(t), httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	options := remotes{
		"fine": at(goSDK.url+"/rpc", "1.0", false), "path": at(goSDK.url+"/wrong", "1.0", false), "grpc": at(gone.URL, "grpc", false),
		"token": fmt.Sprintf("card_url = %q\nheaders = { Authorization = 'Bearer not-the-token' }", startKuru(t).url),
	}.options()
	options.Files["agents/lead.toml"] = modeltest.Start(t, modeltest.Echo).AgentTOML("lead") +
		fmt.Sprintf("[external_agents]\nup = { url = '%s/rpc' }\ndown = { card_url = %q }\n", goSDK.url, gone.URL)

	output, exit := checkConnect(t, options)
	for _, phrase := range []string{
		"agent fine\n  remote agent: reached\n", "agent path\n  FAILED: The peer refused the request (HTTP 404)",
		"agent grpc\n  FAILED: The peer could not be reached", "agent token\n  FAILED: The peer refused the gateway's credentials",
		"  up: up\n", `FAILED: peer "down": The peer's card could not be used`, "could not be reached for: grpc, lead, path, token\n",
	} {
		if exit != 1 || !strings.Contains(output, phrase) {
			t.Errorf("want exit code 1 and %q, got %d after:\n%s", phrase, exit, output)
		}
	}
}
