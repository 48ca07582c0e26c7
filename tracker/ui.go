package tracker

import (
	"net/http"

	"github.com/egret-stream/egret/tracker/internal/ui"
)

// UI gives the web UI, for [Config.UI]. A topology's page is at /#/CLUSTER/ROLE/ENV/NAME.
func UI() http.Handler { return ui.Handler() }
