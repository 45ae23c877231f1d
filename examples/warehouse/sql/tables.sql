CREATE TABLE IF NOT EXISTS raw_orders (day DATE, customer_id INTEGER, amount INTEGER, status TEXT);
CREATE TABLE IF NOT EXISTS raw_customers (day DATE, id INTEGER, region TEXT);

CREATE TABLE IF NOT EXISTS stg_orders (day DATE, customer_id INTEGER, amount INTEGER);
CREATE TABLE IF NOT EXISTS stg_customers (day DATE, id INTEGER, region TEXT);

CREATE TABLE IF NOT EXISTS core_sales (day DATE, region TEXT, amount INTEGER);

CREATE TABLE IF NOT EXISTS mart_revenue (day DATE, region TEXT, revenue INTEGER);
CREATE TABLE IF NOT EXISTS mart_audience (day DATE, region TEXT, customers INTEGER);
CREATE TABLE IF NOT EXISTS mart_running (day DATE, region TEXT, total INTEGER);
CREATE TABLE IF NOT EXISTS mart_weekly (sunday DATE, region TEXT, revenue INTEGER);
