name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, sasl: {mechanism: PLAIN, user: u}}} # must be the name of the environment variable
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
