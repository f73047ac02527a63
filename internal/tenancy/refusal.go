package tenancy

import "errors"

// The kinds of error from Identify, for errors.Is.
var (
	// ErrUnauthenticated means that the credential is missing or not valid (401).
	ErrUnauthenticated = errors.New("unauthenticated")
	// ErrForbidden means that the credential is valid and names no caller of this server (403).
	ErrForbidden = errors.New("forbidden")
	// ErrUnavailable means that a token cannot be judged while its issuer is unreachable (503).
	ErrUnavailable = errors.New("unavailable")
)

// refusal is one of those kinds with a fixed message, which is therefore safe to show and to log.
type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) Unwrap() error { return r.kind }

var (
	errNoCredential   = &refusal{ErrUnauthenticated, "send one credential, as Authorization: Bearer <key or token> or as X-API-Key: <key>"}
	errBadCredential  = &refusal{ErrUnauthenticated, "the credential is not valid"}
	errExpiredToken   = &refusal{ErrUnauthenticated, "the token has expired"}
	errUnlistedTenant = &refusal{ErrForbidden, "the token does not name exactly one tenant of this server"}
	errBadUser        = &refusal{ErrForbidden, "the user header must appear once, with at most 256 bytes of UTF-8"}
	errIssuerDown     = &refusal{ErrUnavailable, "the token cannot be checked because its issuer is unreachable; try again shortly"}
)
