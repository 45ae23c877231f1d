tests:
  - name: revenue counts the day's paid orders by region
    date: 2027-03-01
    given:
      raw_orders: tests/orders.csv
      raw_customers: [{id: 1, country: de}, {id: 2, country: FR}, {id: 3, country: us}]
    expect:
      tables:
        revenue:
          - {region: europe, orders: 2, amount: 12.50}
          - {region: america, orders: 1, amount: 7}

  - name: an order of an unknown customer publishes nothing
    date: 2027-03-01
    given:
      raw_orders: tests/orders.csv
      customers: [{id: 1, region: europe}]
    expect:
      state: failed
      tasks: {marts.revenue: {error: rolled back}}
      tables: {revenue: []}
