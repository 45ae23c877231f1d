DELETE FROM mart_weekly WHERE sunday = ${date};

INSERT INTO mart_weekly (sunday, region, revenue)
SELECT ${date}, region, sum(amount)
FROM core_sales
WHERE day BETWEEN ${date|days=-6} AND ${date}
GROUP BY region;
