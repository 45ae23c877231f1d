description: Waits until another team says that the day's orders are ready.
tasks:
  - name: ready
    timeout: 6h
    wait_kafka:
      connection: bus
      topic: loads
      filter: {json: {table: orders, day: "${date}"}}
