name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: k}} # needs the parameter topic
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
