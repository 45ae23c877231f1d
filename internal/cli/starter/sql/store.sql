CREATE TABLE IF NOT EXISTS visits (day TEXT, site TEXT, visits INTEGER);

-- Deleting first makes it safe to run a day again.
DELETE FROM visits WHERE day = ${date} AND site = ${site};

INSERT INTO visits (day, site, visits) VALUES (${date}, ${site}, ${count:visits});
