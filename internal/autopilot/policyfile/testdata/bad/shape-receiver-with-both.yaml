notify:
  - webhook: http://127.0.0.1:9000
    alertmanager: http://127.0.0.1:9093
