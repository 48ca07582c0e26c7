rules:
  - name: slow
    expr: up == 0
    source: {ca_file: ca.pem}
    then: {forbid: [scale_up]}
