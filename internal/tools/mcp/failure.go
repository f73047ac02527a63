package mcp

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/aura-gateway/aura/internal/redact"
	"github.com/aura-gateway/aura/internal/share"
)

// After these the server has not acted on the request.
var (
	errNotSent     = errors.New("the request was not sent")
	errSessionGone = errors.New("the session is gone")
)

// After these, as after any other error, it may have.
var (
	errTimeout    = errors.New("the server did not answer in time")
	errBroken     = errors.New("the connection ended before the reply")
	errTooLarge   = errors.New("the reply is too large")
	errUnreadable = errors.New("the reply could not be read")
)

// errUnasked drops a large message that no request waits for. Its method and id are all that is needed.
var errUnasked = errors.New("nothing waits for a reply")

// statusError is an HTTP response that is not a success.
type statusError struct {
	status int
	// refusal is the JSON-RPC error in its body, if there is one.
	refusal error
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status))
	if e.refusal != nil {
		text += ": " + e.refusal.Error()
	}
	return text
}

func (e *statusError) Unwrap() error { return e.refusal }

// statusOf is zero for an error that is no HTTP response.
func statusOf(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.status
	}
	return 0
}

// unavailable tells the model and the caller of a server that could not be used.
func (s *source) unavailable(err error) string {
	switch {
	case errors.Is(err, errPoolFull):
		return fmt.Sprintf("The tool server %q cannot be used now, because all the MCP sessions that this tenant may have are busy.", s.cfg.Name)
	case errors.Is(err, share.ErrNoRoom):
		return fmt.Sprintf("The tool server %q cannot be used now, because the gateway is short of memory for its list of tools.", s.cfg.Name)
	case errors.Is(err, errTimeout):
		return fmt.Sprintf("The tool server %q did not answer in time.", s.cfg.Name)
	}
	return fmt.Sprintf("The tool server %q is unavailable.", s.cfg.Name)
}

// callFailure tells the model of a call that may have reached the server and has no result.
func (s *source) callFailure(err error, header http.Header) string {
	const doubt = " The tool may have run, and the call was not sent again."
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch status := statusOf(err); {
	case refused && status < http.StatusInternalServerError && refusal.Message != "":
		return s.redact(refusal.Message, header)
	case status != 0:
		return fmt.Sprintf("The tool server %q answered with HTTP %d.", s.cfg.Name, status) + doubt
	case errors.Is(err, errTimeout):
		return fmt.Sprintf("The call timed out after %s.", s.cfg.Timeout) + doubt
	case errors.Is(err, errTooLarge):
		return fmt.Sprintf("The tool's reply was over the limit of %d bytes, so ask for less.", s.pool.options.MaxReplyBytes) + doubt
	case errors.Is(err, share.ErrNoRoom):
		return "The tool did run, but its reply was dropped because the gateway is short of memory. Do not repeat a call " +
			"that changes something. To read again, ask for less."
	case errors.Is(err, errUnreadable):
		return fmt.Sprintf("The tool server %q replied, but %s.", s.cfg.Name, s.redact(err.Error(), header)) + doubt
	}
	return fmt.Sprintf("The tool server %q failed before it replied.", s.cfg.Name) + doubt
}

// loggable is an error's text, redacted and of bounded length.
func (s *source) loggable(err error, header http.Header) string {
	return fmt.Sprintf("%.2000s", strings.ReplaceAll(s.redact(err.Error(), header), "\n", ": "))
}

// secretURLs matches web addresses, which can hold keys, and any other address that has a password.
var secretURLs = regexp.MustCompile(`https?://[^\s"]+|\b[a-z][a-z0-9+]*://[^\s"/@]*:[^\s"/@]*@[^\s"]*`)

// redact cleans text that a server wrote, since servers quote the credentials that they refuse.
func (s *source) redact(text string, header http.Header) string {
	return secretURLs.ReplaceAllString(redact.New(s.secrets(header)...).Replace(text), "[redacted]")
}

// shortestPart is the least that counts as a secret when it is only an argument, or a part of a value.
const shortestPart = 8

// argumentValues leaves out the names of options, so that a complaint about one can still be read.
func argumentValues(arguments []string) (values []string) {
	for _, argument := range arguments {
		if !strings.HasPrefix(argument, "-") {
			values = append(values, argument)
		}
		_, value, _ := strings.Cut(argument, "=")
		values = append(values, value)
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestPart })
}

func (s *source) secrets(header http.Header) []string {
	secrets := slices.Collect(maps.Values(s.cfg.Env))
	if s.origin == nil {
		secrets = append(secrets, argumentValues(s.cfg.Command[1:])...)
	} else {
		secrets = slices.Concat(secrets, redact.Credentials(s.origin.url, header), s.origin.tokens.Secrets())
	}
	// A value may be quoted in part: a token without its scheme, or one line of a key.
	for _, secret := range slices.Clone(secrets) {
		for part := range strings.FieldsSeq(secret) {
			if len(part) >= shortestPart {
				secrets = append(secrets, part)
			}
		}
	}
	return secrets
}
