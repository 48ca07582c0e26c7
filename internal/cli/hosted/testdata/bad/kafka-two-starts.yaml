name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, start: latest, startAtGroup: g}} # takes no start
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
