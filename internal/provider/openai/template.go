package openai

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// draftRequest has the SDK build a request's address and headers, without sending it. They are
// the same on every call, and building them was two thirds of the cost of a short one.
func draftRequest(ctx context.Context, base *url.URL, key string) (*http.Request, error) {
	var draft *http.Request
	keep := func(request *http.Request, _ option.MiddlewareNext) (*http.Response, error) {
		draft = request
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
	}
	// NewClient would add whatever the OPENAI_* variables say.
	client := sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(base.String()), option.WithAPIKey(key), option.WithMiddleware(keep),
	}}
	if err := client.Post(ctx, "chat/completions", []byte("{}"), nil); err != nil {
		return nil, err
	}
	// The SDK drops the query of a base URL, where Azure has its api-version.
	draft.URL.RawQuery = base.RawQuery
	// Azure's deployment paths take a key in this header, while proxies of them may want the bearer.
	if strings.Contains(base.Path, "/openai/deployments/") {
		draft.Header.Set("Api-Key", key)
	}
	// These tell the server of the SDK's platform and of its retries, which are not in use.
	maps.DeleteFunc(draft.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Stainless-") })
	return draft, nil
}

func withBody(ctx context.Context, template *http.Request, body []byte) *http.Request {
	request := template.WithContext(ctx)
	request.Header = template.Header.Clone()
	request.ContentLength = int64(len(body))
	request.Body = io.NopCloser(bytes.NewReader(body))
	// The transport needs this to try again when a pooled connection turns out to be closed.
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return request
}
