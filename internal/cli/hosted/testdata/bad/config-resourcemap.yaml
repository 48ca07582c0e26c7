name: t
config: {topology.component.resourcemap: [{id: otu, cpu: 1}]} # did you mean "out"?
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
