DELETE FROM stg_customers WHERE day = ${date};

INSERT INTO stg_customers (day, id, region)
SELECT ${date}, id, lower(region)
FROM raw_customers
WHERE id IS NOT NULL;
