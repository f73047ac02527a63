package jsonapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// A body up to this size is copied into one piece, which net/http writes together with the headers.
const joinedBytes = 4 << 10

// Endpoint is the address and the headers of every request to an API.
type Endpoint struct {
	client   apicall.Client
	template http.Request
}

// NewEndpoint keeps the header, and adds the body's type to it.
func NewEndpoint(client apicall.Client, address *url.URL, header http.Header) *Endpoint {
	header.Set("Content-Type", "application/json")
	return &Endpoint{client: client, template: http.Request{Method: http.MethodPost, URL: address, Header: header}}
}

// Address adds a path, which may have a query, to a base URL, which may not.
func Address(base, path string) (*url.URL, error) {
	if err := apicall.RefuseQuery(base); err != nil {
		return nil, err
	}
	address, err := url.Parse(strings.TrimSuffix(base, "/") + "/" + path)
	if err != nil {
		return nil, errors.New("base_url is not a URL")
	}
	return address, nil
}

// Post takes pieces that never change, since the transport may still read them after the call has returned.
func (e *Endpoint) Post(ctx context.Context, pieces [][]byte) (*http.Response, error) {
	request := e.template.WithContext(ctx)
	request.Header = e.template.Header.Clone()
	for _, piece := range pieces {
		request.ContentLength += int64(len(piece))
	}
	open := func() io.Reader { return new(net.Buffers(slices.Clone(pieces))) }
	if request.ContentLength <= joinedBytes {
		whole := bytes.Join(pieces, nil)
		open = func() io.Reader { return bytes.NewReader(whole) }
	}
	request.Body = io.NopCloser(open())
	// The transport needs this to try again when a pooled connection turns out to be closed.
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(open()), nil }
	return e.client.Do(request)
}
