CREATE TABLE IF NOT EXISTS shop_orders (day TEXT, id INTEGER, country TEXT, cents INTEGER, status TEXT);
CREATE TABLE IF NOT EXISTS orders (day TEXT, id INTEGER, region TEXT, amount REAL, PRIMARY KEY (day, id));
CREATE TABLE IF NOT EXISTS daily_revenue (day TEXT, region TEXT, orders INTEGER, revenue REAL, PRIMARY KEY (day, region));
CREATE TABLE IF NOT EXISTS countries (code TEXT PRIMARY KEY, region TEXT);

INSERT OR REPLACE INTO countries (code, region)
VALUES ('DE', 'Europe'), ('FR', 'Europe'), ('US', 'Americas'), ('BR', 'Americas'), ('JP', 'Asia');
