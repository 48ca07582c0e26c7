rules:
  - name: slow
    expr: max(up > 1
    then: {forbid: [scale_up]}
