DELETE FROM mart_revenue WHERE day = ${date};

INSERT INTO mart_revenue (day, region, revenue)
SELECT day, region, sum(amount)
FROM core_sales
WHERE day = ${date}
GROUP BY day, region;
