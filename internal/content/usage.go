package content

// Usage counts tokens. Its JSON form is stored in steps.
type Usage struct {
	// Input is the whole input, with the parts that were read from a cache or written to one.
	Input       int64 `json:"input,omitempty"`
	CachedInput int64 `json:"cachedInput,omitempty"`
	CacheWrite  int64 `json:"cacheWrite,omitempty"`
	// Output includes reasoning.
	Output int64 `json:"output,omitempty"`
	// USD is their cost, or 0 for a model with no price.
	USD float64 `json:"usd,omitempty"`
}

// Add counts more tokens.
func (u *Usage) Add(more Usage) {
	more = more.bounded()
	*u = Usage{
		Input: u.Input + more.Input, CachedInput: u.CachedInput + more.CachedInput, CacheWrite: u.CacheWrite + more.CacheWrite,
		Output: u.Output + more.Output, USD: u.USD + more.USD,
	}.bounded()
}

// bounded keeps a provider's absurd count from paying a budget back, or from overflowing a sum.
func (u Usage) bounded() Usage {
	const mostTokens, mostUSD = 1e12, 1e6
	tokens := func(count int64) int64 { return min(max(count, 0), mostTokens) }
	return Usage{
		Input: tokens(u.Input), CachedInput: tokens(u.CachedInput), CacheWrite: tokens(u.CacheWrite), Output: tokens(u.Output),
		USD: min(max(u.USD, 0), mostUSD),
	}
}

// Total is the input and the output together.
func (u Usage) Total() int64 { return u.Input + u.Output }

// Price is what a model costs, in US dollars a million tokens.
type Price struct {
	Input, CachedInput, CacheWrite, Output float64
}

// Apply returns the usage with its cost.
func (p Price) Apply(u Usage) Usage {
	u = u.bounded()
	plain := max(u.Input-u.CachedInput-u.CacheWrite, 0)
	u.USD = (float64(plain)*p.Input + float64(u.CachedInput)*p.CachedInput + float64(u.CacheWrite)*p.CacheWrite + float64(u.Output)*p.Output) / 1e6
	return u.bounded()
}
