DELETE FROM stg_customers WHERE day = ${date};

INSERT INTO stg_customers (day, id, region)
SELECT day, id, lower(region)
FROM raw_customers
WHERE day = ${date} AND id IS NOT NULL;
