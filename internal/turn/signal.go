package turn

import "sync"

// signal is a flag that can be waited for. Most turns never wait, so its channel is made on demand.
type signal struct {
	// mu guards the other fields.
	mu      sync.Mutex
	up      bool
	channel chan struct{}
}

// wait returns a channel that is closed once the signal is raised.
func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channel == nil {
		s.channel = make(chan struct{})
		if s.up {
			close(s.channel)
		}
	}
	return s.channel
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.up && s.channel != nil {
		close(s.channel)
	}
	s.up = true
}

func (s *signal) raised() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.up
}

// reset lowers the signal. Nobody may be waiting for it.
func (s *signal) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.up, s.channel = false, nil
}
