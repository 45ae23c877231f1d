DROP TABLE IF EXISTS raw_customers;
CREATE TABLE raw_customers (id INTEGER, country TEXT);
INSERT INTO raw_customers VALUES (1, 'de'), (2, 'FR'), (3, 'us'), (4, 'JP');
