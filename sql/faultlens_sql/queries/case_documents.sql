-- One row per result of the given cases, the earliest first.
SELECT case_id, document FROM stored.cases WHERE case_id IN (SELECT unnest($ids::VARCHAR[]))
ORDER BY revision NULLS FIRST;
