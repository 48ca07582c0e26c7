rules:
  - name: slow
    then: {forbid: [scale_up]}
