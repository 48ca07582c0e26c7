rules:
  - name: slow
    expr: up == 0
    then: {forbid: [scaleup]}
