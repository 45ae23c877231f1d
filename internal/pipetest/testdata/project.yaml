pools: {db: 1}
alert_groups:
  team: [{webhook: "${secret:hook}"}, {email: data@example.com}]
