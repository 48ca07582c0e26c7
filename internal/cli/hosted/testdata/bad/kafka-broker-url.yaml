name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: "kafka://k", topic: t}} # one HOST:PORT
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
