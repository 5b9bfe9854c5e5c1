-- One row per error signature from production, per kind of failure that came with no exception, and
-- per jump in error rate, the latest first.
WITH seen AS (
    SELECT repo, signature, arg_max(service, ts) AS service,
           arg_max(concat_ws(': ', type, nullif(split_part(message, chr(10), 1), '')), ts) AS headline,
           count(DISTINCT occurrence) AS occurrences, min(ts) AS first_seen, max(ts) AS last_seen
    FROM stored.production_errors GROUP BY repo, signature
), opened AS (
    SELECT repo, signature, arg_max(case_id, ts) AS case_id, arg_min(detail, ts) AS detail
    FROM alerts WHERE kind = 'new_signature' GROUP BY repo, signature
)
FROM (
    SELECT seen.*, case_id, detail FROM seen LEFT JOIN opened USING (repo, signature)
    UNION ALL BY NAME
    SELECT repo, service, headline, min(ts) AS first_seen, max(ts) AS last_seen,
           nullif(count(DISTINCT occurrence) FILTER (source <> 'metric'), 0) AS occurrences,
           'No exception was reported' AS detail
    FROM stored.production_failures GROUP BY repo, service, headline
    UNION ALL BY NAME
    SELECT repo, NULL AS signature, service, 'The error rate jumped' AS headline, ts AS first_seen,
           ts AS last_seen, case_id, detail
    FROM alerts WHERE kind = 'error_rate'
)
WHERE $repos::VARCHAR[] IS NULL OR list_contains($repos, repo) OR $unplaced AND repo IS NULL
ORDER BY last_seen DESC, headline;
