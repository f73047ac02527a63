package jsonapi

import (
	"errors"
	"regexp"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// Refusal is an error that one API reports as a bad request, though the prompt is not at fault.
type Refusal struct {
	Says *regexp.Regexp
	Kind *apicall.Kind
}

// Refine gives a rejected request the kind of the first refusal that its text matches. Any other error
// is returned as it is.
func Refine(err error, refusals ...Refusal) error {
	if fault, ok := errors.AsType[*apicall.Fault](err); ok && fault.Kind == apicall.Rejected {
		for _, refusal := range refusals {
			if refusal.Says.MatchString(fault.Error()) {
				return refusal.Kind.Because(fault.Error())
			}
		}
	}
	return err
}
