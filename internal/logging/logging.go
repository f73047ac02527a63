// Package logging builds the server's logger.
package logging

import (
	"io"
	"log/slog"
)

// New returns a logger in a format, "text" or "json", and the function that writes out what is pending.
func New(out io.Writer, format string, debug bool) (logger *slog.Logger, flush func()) {
	options := &slog.HandlerOptions{}
	if debug {
		options.Level = slog.LevelDebug
	}
	lines := &batchWriter{out: out}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(lines, options)), lines.flush
	}
	return slog.New(slog.NewTextHandler(lines, options)), lines.flush
}
