-- One row per pattern that the output of a run matches, with its first group: a seed.
WITH texts AS (
    SELECT body AS text FROM logs WHERE run_id = $run_id
    UNION ALL
    SELECT output FROM test_records WHERE run_id = $run_id
)
SELECT pattern, min(regexp_extract(text, pattern, 1)) AS seed
FROM texts, unnest($patterns::VARCHAR[]) AS patterns (pattern)
WHERE regexp_matches(text, pattern) GROUP BY pattern;
