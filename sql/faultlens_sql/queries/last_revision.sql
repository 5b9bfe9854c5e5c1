-- One row: the number of the latest result of any of the given cases.
SELECT coalesce(max(revision), 0) AS revision FROM stored.cases
WHERE case_id IN (SELECT unnest($ids::VARCHAR[]));
