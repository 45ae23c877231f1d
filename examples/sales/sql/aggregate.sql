DELETE FROM daily_revenue WHERE day = ${date};

INSERT INTO daily_revenue (day, region, orders, revenue)
SELECT day, region, count(*), round(sum(amount), 2)
FROM orders
WHERE day = ${date}
GROUP BY day, region;

SELECT printf('%-10s %6d orders %12.2f', region, orders, revenue) AS line
FROM daily_revenue
WHERE day = ${date}
ORDER BY revenue DESC;
