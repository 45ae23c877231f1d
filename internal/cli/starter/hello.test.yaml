tests:
  - name: a day without visits gets no report
    tasks:
      count: {outputs: {visits: 0}}
    expect:
      tasks:
        report: skipped
