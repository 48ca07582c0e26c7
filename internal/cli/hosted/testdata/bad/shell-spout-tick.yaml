name: t
spouts:
  - {id: in, shell: [node], outputs: [a], tick: 1s} # only bolts get ticks
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
