package container

import (
	"context"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
)

// withoutMaster is how long a container that must leave waits for a master, which is enough for one to be replaced.
const withoutMaster = 8 * time.Second

// leaveWhenTold ends the container once it has been told to, and its instances have moved elsewhere or are not going to.
func (c *container) leaveWhenTold(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-c.Leave:
	}
	defer c.exit(nil)
	c.leaving.Store(true)
	c.changed.Raise()
	for began := time.Now(); c.attempt.Load() != nil && wire.Sleep(ctx, 20*time.Millisecond); {
		if time.Since(began) > wire.LeaveTime || time.Since(*c.directed.Load()) > withoutMaster {
			c.Logger.Warn("leaving with instances that have not been moved, which costs a restore")
			return
		}
	}
}
