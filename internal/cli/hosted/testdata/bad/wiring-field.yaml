name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out, grouping: {type: FIELDS, args: [lien]}} # did you mean "line"?
