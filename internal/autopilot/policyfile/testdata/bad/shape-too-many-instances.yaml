limits:
  components:
    enrich: {max: 5000}
