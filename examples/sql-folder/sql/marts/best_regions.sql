DROP TABLE IF EXISTS best_regions;
CREATE TABLE best_regions AS
SELECT region, sum(amount) AS amount, rank() OVER (ORDER BY sum(amount) DESC) AS place
FROM revenue
GROUP BY region;
