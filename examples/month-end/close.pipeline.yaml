description: Closes the month, once every business day is posted and the controller agrees.
labels: [finance]
schedule: {cron: "0 0 21 L * ?", timezone: Europe/Berlin}
concurrency: queue
deadline: "+3d 12:00"
tasks:
  - name: all_days_posted
    wait_for: {pipeline: post_day, period: this_month}

  - name: trial_balance
    needs: all_days_posted
    sql: {file: sql/trial_balance.sql}

  - name: sign_off
    needs: trial_balance
    timeout: 5d
    approval: Close $[yyyy-MM]? It has ${trial_balance:days} days and revenue of ${trial_balance:revenue}.

  - name: lock_month
    needs: sign_off
    sql: {file: sql/lock_month.sql}

  - name: announce
    needs: lock_month
    shell: echo "$[yyyy-MM] is closed, as approved by ${sign_off:by}."
