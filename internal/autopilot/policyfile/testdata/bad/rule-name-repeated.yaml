rules:
  - name: slow
    expr: up == 0
    then: {forbid: [scale_up]}
  - name: slow
    expr: up == 0
    then: {forbid: [scale_up]}
