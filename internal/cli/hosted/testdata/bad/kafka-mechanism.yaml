name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, sasl: {mechanism: SCRAM-SHA512, user: u, passwordEnv: SECRET}}} # did you mean "SCRAM-SHA-512"?
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
