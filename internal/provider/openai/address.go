package openai

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const azureDeployments = "/openai/deployments/"

var (
	openAIHost = regexp.MustCompile(`(?i)(^|\.)api\.openai\.com$`)
	azureHost  = regexp.MustCompile(`(?i)\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$`)
)

// baseURL has a path that ends with a slash.
type baseURL struct{ url.URL }

func parseBase(address string) (*baseURL, error) {
	base, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("base_url is not a URL")
	}
	base.Path = strings.TrimSuffix(base.Path, "/") + "/"
	return &baseURL{*base}, nil
}

// azure leaves out the other APIs of the same hosts, such as /models, which has only Chat Completions.
func (b *baseURL) azure() bool {
	return azureHost.MatchString(b.Hostname()) && (b.Path == "/" || strings.HasPrefix(b.Path, "/openai/"))
}

// official reports whether the server is OpenAI's own, or Azure's copy of it.
func (b *baseURL) official() bool { return openAIHost.MatchString(b.Hostname()) || b.azure() }

func (b *baseURL) chat() *url.URL { return b.JoinPath("chat/completions") }

// responses also returns the deployment, if the address names one. Azure serves Responses under no
// deployment's path, but under /openai/v1, which takes the deployment as the model and no dated version.
func (b *baseURL) responses() (address *url.URL, deployment string) {
	address = b.JoinPath("responses")
	if !b.azure() || b.Path == "/openai/v1/" {
		return address, ""
	}
	if rest, named := strings.CutPrefix(b.Path, azureDeployments); named {
		deployment, _, _ = strings.Cut(rest, "/")
	}
	query := b.Query()
	query.Del("api-version")
	address.Path, address.RawPath, address.RawQuery = "/openai/v1/responses", "", query.Encode()
	return address, deployment
}

func (b *baseURL) header(key string) http.Header {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"aura-gateway"}, "Authorization": {"Bearer " + key}}
	// Azure's deployment paths take a key in this header, while proxies of them may want the bearer.
	if strings.Contains(b.Path, azureDeployments) {
		header.Set("Api-Key", key)
	}
	return header
}
