limits:
  components:
    enrich: {min: 8, max: 4}
