rules:
  - name: too slow
    expr: up == 0
    then: {forbid: [scale_up]}
