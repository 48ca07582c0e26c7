rules:
  - name: slow
    expr: up == 0
    on_error: fail
    then: {forbid: [scale_up]}
