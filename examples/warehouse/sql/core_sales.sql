DELETE FROM core_sales WHERE day = ${date};

INSERT INTO core_sales (day, region, amount)
SELECT orders.day, customers.region, orders.amount
FROM stg_orders AS orders
JOIN stg_customers AS customers ON customers.id = orders.customer_id AND customers.day = orders.day
WHERE orders.day = ${date};
