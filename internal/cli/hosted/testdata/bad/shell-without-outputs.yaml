name: t
spouts:
  - {id: in, shell: [node]} # give in outputs
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
