CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, day DATE, store INTEGER, sku TEXT, quantity INTEGER);
DELETE FROM orders WHERE day = ${date};
INSERT INTO orders (day, store, sku, quantity)
VALUES (${date}, 1, '0041', 2), (${date}, 1, '0042', 1), (${date}, 2, '0107', 3);
