-- Makes up the day's orders, in place of a load from the shop.
DELETE FROM raw_orders WHERE day = ${date};
INSERT INTO raw_orders
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 40)
SELECT n, ${date}, n % 4 + 1, 500 + n * 125, CASE WHEN n % 7 = 0 THEN 'cancelled' ELSE 'paid' END
FROM numbers;
