CREATE TABLE IF NOT EXISTS closed_months (month TEXT, account TEXT, cents INTEGER, approved_by TEXT, PRIMARY KEY (month, account));

INSERT OR REPLACE INTO closed_months (month, account, cents, approved_by)
SELECT '$[yyyy-MM]', account, sum(cents), ${sign_off:by}
FROM ledger
WHERE day LIKE '$[yyyy-MM]-%'
GROUP BY account;
