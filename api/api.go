// Package api holds the machine-readable descriptions of the gateway.
package api

import _ "embed" // for OpenAPI

// OpenAPI describes the HTTP surface, in YAML.
//
//go:embed openapi.yaml
var OpenAPI []byte
