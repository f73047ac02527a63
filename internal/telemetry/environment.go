package telemetry

import (
	"cmp"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	protocolGRPC = "grpc"
	protocolHTTP = "http/protobuf"
	protocolJSON = "http/json"

	defaultContentBytes = 1000
)

// traceSettings are the OTEL_* variables that the SDK leaves to its user. It reads the others itself.
type traceSettings struct {
	// protocol is empty if tracing is off.
	protocol string
	// contentBytes is 0 unless content is recorded.
	contentBytes int
}

// readTraceSettings warns of a bad value and goes on, as OpenTelemetry asks: a platform may set these
// variables for every program that it runs.
func readTraceSettings(logger *slog.Logger) (settings traceSettings) {
	endpoint := otlpVariable("ENDPOINT")
	if endpoint == "" || strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(variable("OTEL_TRACES_EXPORTER"), "none") {
		return settings
	}
	// Given one that they cannot use, the exporters would send to localhost.
	if target, err := url.Parse(endpoint); err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		logger.Warn("tracing is off: OTEL_EXPORTER_OTLP_ENDPOINT must be a URL that starts with http:// or https://")
		return settings
	}
	settings.protocol = cmp.Or(strings.ToLower(otlpVariable("PROTOCOL")), protocolGRPC)
	if !slices.Contains([]string{protocolGRPC, protocolHTTP, protocolJSON}, settings.protocol) {
		logger.Warn("OTEL_EXPORTER_OTLP_PROTOCOL is not grpc, http/protobuf or http/json; using grpc", "value", settings.protocol)
		settings.protocol = protocolGRPC
	}
	if on, _ := strconv.ParseBool(strings.ToLower(variable("OTEL_RECORD_CONTENT"))); on { // anything else is off
		settings.contentBytes = readContentBytes(logger)
	}
	return settings
}

func readContentBytes(logger *slog.Logger) int {
	text := variable("OTEL_CONTENT_MAX_LENGTH")
	if limit, err := strconv.Atoi(text); err == nil && limit >= 0 {
		return limit
	} else if text != "" {
		logger.Warn("OTEL_CONTENT_MAX_LENGTH is not a number of bytes; using the default", "value", text, "default", defaultContentBytes)
	}
	return defaultContentBytes
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func otlpVariable(suffix string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+suffix), variable("OTEL_EXPORTER_OTLP_"+suffix))
}
