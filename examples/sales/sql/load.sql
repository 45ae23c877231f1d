-- Replacing the whole day makes a retry or a backfill safe.
DELETE FROM orders WHERE day = ${date};

INSERT INTO orders (day, id, region, amount)
SELECT shop.day, shop.id, countries.region, shop.cents / 100.0
FROM shop_orders AS shop
JOIN countries ON countries.code = upper(shop.country)
WHERE shop.day = ${date} AND shop.status = 'paid';

-- The last query's first row becomes the task's outputs.
SELECT count(*) AS orders FROM orders WHERE day = ${date};
