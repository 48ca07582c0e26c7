name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, command: [x]} # takes no command
streams:
  - {from: in, to: out}
