DELETE FROM stg_orders WHERE day = ${date};

INSERT INTO stg_orders (day, customer_id, amount)
SELECT day, customer_id, amount
FROM raw_orders
WHERE day = ${date} AND status = 'paid';
