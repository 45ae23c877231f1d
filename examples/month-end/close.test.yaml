tests:
  - name: the month is locked once it is posted and approved
    date: 2027-05-31
    tasks:
      all_days_posted: {takes: 1d}
      trial_balance: {outputs: {days: 19, revenue: "27480.00"}}
      sign_off: {takes: 2d, outputs: {by: controller}}
    expect:
      takes: 3d
      tasks:
        sign_off: {rendered: Close 2027-05? It has 19 days}
        lock_month: {rendered: "'controller'"}

  - name: without an answer in five days, it stays open
    date: 2027-05-31
    tasks:
      trial_balance: {outputs: {days: 19, revenue: "27480.00"}}
      sign_off: {takes: 30d}
    expect:
      state: failed
      takes: 5d
      tasks: {lock_month: upstream_failed}
