rules:
  - name: slow
    expr: up == 0
    source: {url: 'http://127.0.0.1:9090/api/v1/query'}
    then: {forbid: [scale_up]}
