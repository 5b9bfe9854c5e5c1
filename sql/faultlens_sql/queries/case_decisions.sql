-- One row per decision about the given cases, the latest first.
FROM stored.case_decisions WHERE case_id IN (SELECT unnest($ids::VARCHAR[])) ORDER BY ts DESC;
