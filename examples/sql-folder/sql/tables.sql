CREATE TABLE IF NOT EXISTS raw_orders (id INTEGER, day TEXT, customer_id INTEGER, cents INTEGER, state TEXT);
CREATE TABLE IF NOT EXISTS revenue (day TEXT, region TEXT, orders INTEGER, amount REAL);
