package config

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// parseEndpoint never quotes the URL, since its path or query may hold a secret.
func parseEndpoint(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" {
		return nil, errors.New("must be a URL with a host, starting with http:// or https://")
	}
	if _, err := strconv.ParseUint("0"+parsed.Port(), 10, 16); err != nil {
		return nil, errors.New("has a port above 65535")
	}
	if strings.Contains(text, "#") {
		return nil, errors.New("must not have a fragment (#)")
	}
	return parsed, nil
}

// endpoint is a required http or https URL. The parsed form is nil if the URL is refused.
func (t *table) endpoint(key string) (string, *url.URL) {
	text := t.word(key)
	if text == "" {
		return "", nil
	}
	parsed, err := parseEndpoint(text)
	if err != nil {
		t.fail(key, "%v", err)
	}
	return text, parsed
}

// headerValue is a string that can be sent in a header, without the white space round it.
func (t *table) headerValue(key, value string) string {
	value = strings.TrimSpace(value)
	if !httpguts.ValidHeaderFieldValue(value) {
		t.fail(key, "must not hold a line break or another control character")
	}
	return value
}

// framingHeaders belong to the HTTP client, which would drop them or break on them.
var framingHeaders = []string{"Connection", "Content-Length", "Host", "Transfer-Encoding"}

func readHeaders(t *table) Headers {
	return Headers{
		Static: readHeaderTable(t.table("headers"), (*table).headerValue),
		FromRequest: readHeaderTable(t.table("headers_from_request"), func(t *table, key, inbound string) string {
			if !httpguts.ValidHeaderFieldName(inbound) {
				t.fail(key, "must be the name of a header of the caller's request")
			}
			return http.CanonicalHeaderKey(inbound)
		}),
	}
}

func readHeaderTable(t *table, read func(t *table, key, value string) string) map[string]string {
	if len(t.values) == 0 {
		return nil
	}
	headers := make(map[string]string, len(t.values))
	for _, key := range t.keys() {
		name := http.CanonicalHeaderKey(key)
		switch _, repeated := headers[name]; {
		case !httpguts.ValidHeaderFieldName(key):
			t.fail(key, "is not a valid header name")
		case slices.Contains(framingHeaders, name):
			t.fail(key, "is set by the HTTP client and cannot be configured")
		case repeated:
			t.fail(key, "is given twice; header names ignore letter case")
		}
		if value, ok := t.lookupText(key); ok {
			headers[name] = read(t, key, value)
		}
	}
	return headers
}
