description: Runs a PowerCenter workflow, and waits for its end.
tasks:
  - name: load
    informatica:
      service: integration
      domain: production
      user: etl
      password: ${secret:informatica_password}
      folder: sales
      workflow: wf_load_orders
      params: {$$DAY: "${date}"}
