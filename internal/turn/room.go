package turn

import (
	"errors"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// takeOverIfRoom is takeOver for a task that nobody asked to cancel. If its tenant has no memory for it here, the new
// lease is left to lapse. The task then loses nothing but time, and meanwhile is not in the way of other due tasks.
func (r *Runner) takeOverIfRoom(key task.Key) error {
	footprint := r.options.Admission.Memory.NewFootprint(key.Tenant)
	defer footprint.Release() // by then the turn's own footprint counts the task
	err := r.takeOver(store.WithScale(r.life, &share.Scale{Footprint: footprint, UnderWay: true}), key, false, nil)
	if errors.Is(err, share.ErrNoRoom) {
		r.options.Logger.Info("a task waits for memory before it is taken over", "tenant", key.Tenant, "task", key.ID)
		return nil
	}
	return err
}
