description: Runs a bounded Flink SQL job to its end.
tasks:
  - name: copy
    flink:
      name: copy ${date}
      parallelism: 1
      init: |
        CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '100');
        CREATE TABLE discarded (n INT) WITH ('connector' = 'blackhole');
      sql: INSERT INTO discarded (n) SELECT n FROM numbers
