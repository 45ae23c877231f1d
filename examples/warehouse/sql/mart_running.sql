DELETE FROM mart_running WHERE day = ${date};

INSERT INTO mart_running (day, region, total)
SELECT today.day, today.region, today.revenue + coalesce(yesterday.total, 0)
FROM mart_revenue AS today
LEFT JOIN mart_running AS yesterday ON yesterday.region = today.region AND yesterday.day = ${date|days=-1}
WHERE today.day = ${date};
