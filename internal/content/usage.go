package content

// Usage counts tokens. Its JSON form is stored in steps.
type Usage struct {
	// Input is the whole input, with the parts that were read from a cache or written to one.
	Input       int64 `json:"input,omitempty"`
	CachedInput int64 `json:"cachedInput,omitempty"`
	CacheWrite  int64 `json:"cacheWrite,omitempty"`
	// Output includes reasoning.
	Output int64 `json:"output,omitempty"`
}

// Add counts more tokens.
func (u *Usage) Add(more Usage) {
	u.Input += more.Input
	u.CachedInput += more.CachedInput
	u.CacheWrite += more.CacheWrite
	u.Output += more.Output
}

// Total is the input and the output together.
func (u Usage) Total() int64 { return u.Input + u.Output }
