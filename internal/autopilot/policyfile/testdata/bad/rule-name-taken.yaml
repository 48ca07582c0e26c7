rules:
  - name: restart
    expr: up == 0
    then: {forbid: [scale_up]}
