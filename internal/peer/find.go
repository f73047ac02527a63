package peer

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Find returns the peer's task that has a message which another replica sent, or nothing if the peer does not list one.
func (d *Dispatch) Find(ctx context.Context, sent *a2a.Message) a2a.TaskID {
	ctx, stop := context.WithTimeout(ctx, cancelTimeout)
	defer stop()
	endpoint, err := d.client.endpoint(ctx)
	if err != nil {
		return ""
	}
	id, _ := d.findTask(ctx, endpoint, sent) // whatever the reason, the message stays in doubt
	return id
}
