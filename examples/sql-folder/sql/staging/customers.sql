DROP TABLE IF EXISTS customers;
CREATE TABLE customers AS
SELECT id, CASE WHEN upper(country) IN ('DE', 'FR') THEN 'europe' WHEN upper(country) = 'US' THEN 'america' ELSE 'other' END AS region
FROM raw_customers;
