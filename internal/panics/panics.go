// Package panics turns a panic into an error, so that a fault in one request, turn or tool does not end the process.
package panics

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Err is wrapped by every error that stands for a panic.
var Err = errors.New("panic")

// Catch returns the error of work or, if it panics, an error with the panic's value and stack.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n%s", Err, value, debug.Stack())
		}
	}()
	return work()
}
