// Package jsonapi sends requests whose JSON is written by hand, which costs far less than reflection
// on a long transcript.
package jsonapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// Endpoint is the address and the headers of every request to an API.
type Endpoint struct {
	client  apicall.Client
	address string
	header  http.Header
}

// NewEndpoint adds a path, which may have a query, to a base URL, which may not.
func NewEndpoint(client apicall.Client, base, path string, header http.Header) (*Endpoint, error) {
	if err := apicall.RefuseQuery(base); err != nil {
		return nil, err
	}
	address := strings.TrimSuffix(base, "/") + "/" + path
	if _, err := url.Parse(address); err != nil {
		return nil, errors.New("base_url is not a URL")
	}
	header.Set("Content-Type", "application/json")
	return &Endpoint{client: client, address: address, header: header}, nil
}

// Post sends an object that starts with the fixed fields and goes on with those that write adds.
func (e *Endpoint) Post(ctx context.Context, fixed []byte, write func(w *jx.Writer)) (*http.Response, error) {
	w := jx.GetWriter()
	w.Raw(fixed)
	write(w)
	w.ObjEnd()
	// The transport may still be reading the body after the call has returned, so it gets a copy.
	var body []byte
	if utf8.Valid(w.Buf) {
		body = bytes.Clone(w.Buf)
	} else {
		body = bytes.ToValidUTF8(w.Buf, []byte("\uFFFD"))
	}
	jx.PutWriter(w)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = e.header.Clone()
	return e.client.Do(request)
}

// Fixed encodes the start of a body, without its closing brace. There must be at least one field.
func Fixed(params apicall.Params) ([]byte, error) {
	encoded, err := json.Marshal(params)
	return bytes.TrimSuffix(encoded, []byte("}")), err
}

// Separate writes the comma before an array's item, unless it is the first.
func Separate(w *jx.Writer) {
	if w.Buf[len(w.Buf)-1] != '[' {
		w.Comma()
	}
}
