tests:
  - name: both jobs go to the master that is given, without needing Spark
    date: 2027-03-01
    params: {master: yarn}
    expect:
      tasks:
        generate: {rendered: [--master yarn, jobs/generate.py 2027-03-01]}
        aggregate: {rendered: --master yarn}
