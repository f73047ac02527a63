package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/aura-gateway/aura/internal/outbound/sendonce"
)

const (
	// rpcID can be constant because each request has an HTTP round trip to itself.
	rpcID         = `"1"`
	versionHeader = "A2a-Version"
)

var versions = [...][]string{{"1.0"}, {"0.3"}}

// open makes a request, and returns the response only if its status is a success.
func (b *httpBinding) open(ctx context.Context, header http.Header, op *operation, accept string) (*http.Response, error) {
	verb, target, body := b.encode(op)
	header["Accept"], header[versionHeader] = []string{accept}, versions[b.dialect]
	if len(body) > 0 {
		header["Content-Type"] = []string{"application/json"}
	}
	request, err := http.NewRequestWithContext(ctx, verb, target, bytes.NewReader(body))
	if err != nil {
		return nil, unreachable(err)
	}
	var response *http.Response
	request.Header = header
	if op.once {
		response, err = sendonce.Do(b.options.Client.Do, request)
	} else {
		response, err = b.options.Client.Do(request)
	}
	switch {
	case err != nil && (sendonce.Unprocessed(err) || neverConnected(err)):
		return nil, unreachable(err)
	case err != nil:
		return nil, broken(err)
	case response.StatusCode >= http.StatusMultipleChoices:
		defer response.Body.Close()
		return nil, refusalIn(response)
	}
	return response, nil
}

func neverConnected(err error) bool {
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Op == "dial" || operation.Op == "proxyconnect"
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}
