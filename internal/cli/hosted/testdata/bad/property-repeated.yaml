name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: a.B, parameters: {n: 1}, properties: [{name: n, value: 2}]} # a name of its own
streams:
  - {from: in, to: out}
