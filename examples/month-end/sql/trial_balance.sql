SELECT count(DISTINCT day) AS days, printf('%.2f', -sum(cents) / 100.0) AS revenue
FROM ledger
WHERE account = 'revenue' AND day LIKE '$[yyyy-MM]-%';
