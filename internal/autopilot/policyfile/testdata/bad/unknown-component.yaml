limits:
  components:
    enrcih: {max: 4}
