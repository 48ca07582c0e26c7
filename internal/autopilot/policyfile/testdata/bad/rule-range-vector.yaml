rules:
  - name: slow
    expr: up[5m]
    then: {forbid: [scale_up]}
