rules:
  - name: slow
    expr: up == 0
    then: {limits: {components: {sink: {max: 2}}}}
