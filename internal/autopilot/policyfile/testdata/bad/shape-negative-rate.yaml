limits:
  components:
    enrich: {max_rate: -5}
