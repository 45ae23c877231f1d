-- The same date always gives the same orders.
DELETE FROM shop_orders WHERE day = ${date};

WITH RECURSIVE draws (id, n) AS (
    SELECT 1, $[yyyyMMdd]
    UNION ALL
    SELECT id + 1, n * 48271 % 2147483647 FROM draws WHERE id < ${orders}
)
INSERT INTO shop_orders (day, id, country, cents, status)
SELECT ${date}, id, substr('defrusbrjp', n % 5 * 2 + 1, 2), 500 + n / 5 % 20000,
       CASE WHEN n % 23 = 0 THEN 'refunded' ELSE 'paid' END
FROM draws;
