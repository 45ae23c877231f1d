tests:
  - name: a full day gets a report
    date: 2027-03-01
    tasks:
      load: {outputs: {orders: 4800}}
      aggregate: {outputs: {line: [Europe, Asia]}}
    expect:
      outputs: {orders: 4800}
      tasks:
        load: {rendered: "DELETE FROM orders WHERE day = '2027-03-01'"}
        report: succeeded
        warn_of_thin_day: skipped

  - name: a thin day gets a warning, even after a failed load
    tasks:
      load: [{fails: database is locked}, {outputs: {orders: 12}}]
    expect:
      tasks:
        load: {attempts: 2}
        report: skipped
        warn_of_thin_day: succeeded
