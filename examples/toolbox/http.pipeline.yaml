description: Tells another system that the day is loaded.
params: {api: null}
tasks:
  - name: announce
    retries: 3
    http:
      url: ${api}/loads
      headers: {Authorization: "Bearer ${secret:api_token}", Idempotency-Key: "${run.id}"}
      json: {day: "${date}", source: orders}
      expect: {status: [200, 201], not_contains: error}
