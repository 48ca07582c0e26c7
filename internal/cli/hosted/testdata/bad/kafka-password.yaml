name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, sasl: {mechanism: PLAIN, user: u, password: p}}} # would be stored
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
