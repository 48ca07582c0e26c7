rules:
  - name: slow
    expr: up == 0
