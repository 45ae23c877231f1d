CREATE TABLE IF NOT EXISTS ledger (day TEXT, account TEXT, cents INTEGER, PRIMARY KEY (day, account));

-- A made-up amount stands in for the day's invoices. Posting a day again replaces it.
INSERT OR REPLACE INTO ledger (day, account, cents)
VALUES (${date}, 'receivables', 100000 + $[yyyyMMdd] % 97 * 1000),
       (${date}, 'revenue', -(100000 + $[yyyyMMdd] % 97 * 1000));
