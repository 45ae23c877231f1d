DELETE FROM revenue WHERE day = ${date};
INSERT INTO revenue (day, region, orders, amount)
SELECT o.day, c.region, count(*), sum(o.amount)
FROM paid_orders AS o
LEFT JOIN customers AS c ON c.id = o.customer_id
WHERE o.day = ${date}
GROUP BY o.day, c.region;
