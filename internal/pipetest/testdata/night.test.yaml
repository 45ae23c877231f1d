tests:
  - name: a day's wait takes no time
    date: 2027-03-01
    prev: {mark: 41}
    tasks:
      arrival: {takes: 1d}
      load: {outputs: {mark: 42}}
      export: {takes: 1h, outputs: {rows: 3}}
    expect:
      takes: 27h
      outputs: {mark: 42}
      alerts: [approval]
      tasks:
        load: {rendered: [load 41 20270301, "${secret:password}"]}
        sign: {rendered: Publish 42?}
        export: {rendered: [export eu, export asia], outputs: {rows: [3, 3, 3]}}

  - name: retries back off, and keep the run's date past midnight
    date: 2027-03-01
    tasks:
      load: [{fails: locked}, {takes: 9h}, {fails: locked}, {outputs: {mark: 1}}]
    expect:
      takes: 13h # the delay, 1h, the timeout of 5h, 2h and 4h
      alerts: [{event: timeout, task: load}, approval]
      tasks:
        load: {attempts: 4, rendered: load 0 20270301}

  - name: a sensor gives up after a week
    date: 2027-03-01
    tasks:
      arrival: {takes: 8d}
    expect:
      state: failed
      takes: 7d
      alerts: [deadline, timeout, task_failure, failure]
      tasks:
        arrival: {state: failed, error: timed out after 7d}
        export: upstream_failed

  - name: the run's own timeout ends an approval
    tasks:
      load: {outputs: {mark: 1}}
      sign: {takes: 365d}
    expect:
      state: failed
      takes: 30d
      tasks: {sign: cancelled, export: cancelled}

  - name: one item fails, and all get their turn
    tasks:
      load: {outputs: {mark: 1}}
      export: [{item: {region: eu}, fails: no route}]
    expect:
      state: failed
      tasks:
        export: {error: [1 of 3 items failed, no route], rendered: export asia}
