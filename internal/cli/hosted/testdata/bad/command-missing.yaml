name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, command: [build/bolts]} # build it first
streams:
  - {from: in, to: out}
