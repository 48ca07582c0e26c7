package healthmgr

// Memory is what the autopilot keeps between steps, and between masters.
type Memory struct {
	Journal []Record `json:"journal"` // oldest first
}
