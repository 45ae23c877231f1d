DROP VIEW IF EXISTS paid_orders;
CREATE VIEW paid_orders AS
SELECT id, day, customer_id, cents / 100.0 AS amount
FROM raw_orders
WHERE state = 'paid';
