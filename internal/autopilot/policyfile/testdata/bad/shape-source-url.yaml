rules:
  - name: slow
    expr: up == 0
    source: {url: '127.0.0.1:9090'}
    then: {forbid: [scale_up]}
