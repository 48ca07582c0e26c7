name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, sasl: {mechanism: PLAIN, user: u, passwordEnv: OTHER}}} # submit with --secret OTHER
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
