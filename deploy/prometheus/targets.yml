# The monitor of each farm. Prometheus follows changes to this file.
- targets: ["127.0.0.1:9464"]
