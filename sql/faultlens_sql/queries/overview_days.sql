-- One row per day since the given one on which CI ran, a case was opened or production failed.
WITH events AS (
    SELECT repo, ts::DATE AS day, count(*) FILTER (failed) AS failed_runs,
           count(*) FILTER (NOT failed) AS passed_runs
    FROM runs JOIN (
        SELECT run_id, bool_or(outcome IN ('failed', 'errored')) AS failed
        FROM test_results GROUP BY run_id
    ) USING (run_id)
    WHERE job IS DISTINCT FROM $own_job GROUP BY ALL
    UNION ALL BY NAME
    SELECT repo, ts::DATE AS day, count(DISTINCT (signature, occurrence)) AS errors
    FROM stored.production_errors GROUP BY ALL
    UNION ALL BY NAME
    SELECT repo, ts::DATE AS day, count(DISTINCT occurrence) AS errors
    FROM stored.production_failures GROUP BY ALL
    UNION ALL BY NAME
    SELECT repo, opened_at::DATE AS day, count(*) AS cases FROM stored.case_summaries GROUP BY ALL
)
SELECT day, coalesce(sum(COLUMNS('failed_runs|passed_runs|cases|errors')), 0) FROM events
WHERE day >= $since
  AND ($repos::VARCHAR[] IS NULL OR list_contains($repos, repo) OR $unplaced AND repo IS NULL)
GROUP BY day;
