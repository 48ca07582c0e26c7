name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, start: yesterday}} # write earliest, latest
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
