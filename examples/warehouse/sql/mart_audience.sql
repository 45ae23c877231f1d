DELETE FROM mart_audience WHERE day = ${date};

INSERT INTO mart_audience (day, region, customers)
SELECT day, region, count(id)
FROM stg_customers
WHERE day = ${date}
GROUP BY day, region;
