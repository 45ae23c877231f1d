description: Uses the template in project.yaml, once with rules of its own and then for each of a list.
tasks:
  - {name: home, use: count_visits, with: {page: home, rules: [{range: {column: hits, min: 1}}]}}
  - {name: others, use: count_visits, foreach: {values: {page: [pricing, blog]}}}
  - {name: report, needs: [home, others], shell: 'echo "home has ${home.load:row_count} new row"'}
