tests:
  - name: sales are built and checked once staging is done
    date: 2027-03-01
    tasks:
      staged: {takes: 3h}
    expect:
      takes: 3h
      tasks:
        sales: {state: succeeded, rendered: "'2027-03-01'"}
        check_sales: succeeded

  - name: a failed build is not checked
    tasks:
      sales: {fails: no such column}
    expect:
      state: failed
      tasks: {check_sales: upstream_failed}
