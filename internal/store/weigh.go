package store

import "context"

// Scale counts bytes against whoever is reading. Its error refuses the read.
type Scale interface {
	Weigh(bytes int) error
}

type scaleKey struct{}

// WithScale returns a context whose reads are weighed.
func WithScale(ctx context.Context, scale Scale) context.Context {
	return context.WithValue(ctx, scaleKey{}, scale)
}

// Weigh tells the context's scale, if it has one, of more bytes that a read will return. A store returns the
// error as it is.
func Weigh(ctx context.Context, bytes int) error {
	if scale, ok := ctx.Value(scaleKey{}).(Scale); ok {
		return scale.Weigh(bytes)
	}
	return nil
}
