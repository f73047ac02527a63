// Package install gets the gateway in each way that a user can, outside the checkout, and runs it.
// Its builds are slow, so its tests need the build tag "deploy".
package install
