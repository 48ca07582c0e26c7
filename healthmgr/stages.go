package healthmgr

// Stages are the parts that an autopilot is made of.
type Stages struct{}

// Then returns s followed by more.
func (s Stages) Then(more Stages) Stages { return s }

// Names lists the detectors and the resolvers' actions.
func (s Stages) Names() (detectors, resolvers []string) { return nil, nil }
