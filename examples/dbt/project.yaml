name: dbt-shop
connections:
  dw: {url: "${secret:dw_url}"}   # postgres://user:password@host/database
defaults: {connection: dw}
environments:
  report: {python: {requirements: [tabulate==0.9.0]}}
