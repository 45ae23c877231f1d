-- gap_kind says where a job's unknown lineage lies: in the job, or only upstream of it.
ALTER TABLE lineage_jobs ADD COLUMN gap_kind TEXT NOT NULL DEFAULT '';

UPDATE lineage_jobs SET gap_kind = 'job' WHERE gaps LIKE '["%';

-- gaps is a JSON list of reasons. The gap lies upstream if every reason is about a view:
-- the last one is, and no separator is left once those that follow a view's reason are gone.
UPDATE lineage_jobs SET gap_kind = 'upstream'
WHERE gaps LIKE '% is a view that no known job defines, so what it reads is not known"]'
  AND replace(gaps, ' is a view that no known job defines, so what it reads is not known","', '') NOT LIKE '%","%';
