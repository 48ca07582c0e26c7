name: t
spouts:
  - {id: in, connector: kafak} # did you mean "kafka"?
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
