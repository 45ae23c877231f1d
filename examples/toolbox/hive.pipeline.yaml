description: Overwrites yesterday's partition through beeline.
tasks:
  - name: totals
    hive:
      connection: hiveserver
      conf: {hive.exec.parallel: true}
      script: |
        INSERT OVERWRITE TABLE dw.totals PARTITION (dt = '$[yyyyMMdd-1]')
        SELECT customer, sum(amount) FROM orders WHERE dt = '$[yyyyMMdd-1]' GROUP BY customer;
