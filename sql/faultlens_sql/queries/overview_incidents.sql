-- One row per incident, or for the given one alone, the latest first.
WITH seen AS (
    SELECT incident, repo, signature, arg_max(COLUMNS('service|headline|detail'), ts),
           nullif(count(DISTINCT occurrence), 0) AS occurrences, min(ts) AS first_seen,
           max(ts) AS last_seen, list_distinct(list(case_id)) AS case_ids
    FROM stored.incident_events
    WHERE ($repos::VARCHAR[] IS NULL OR list_contains($repos, repo) OR $unplaced AND repo IS NULL)
      AND ($incident::VARCHAR IS NULL OR incident = $incident)
    GROUP BY incident, repo, signature
), opened AS (
    SELECT repo, signature, list(case_id) AS case_ids, arg_min(detail, ts) AS detail
    FROM alerts WHERE kind = 'new_signature' GROUP BY repo, signature
)
SELECT s.* REPLACE (coalesce(s.detail, o.detail) AS detail, coalesce(o.case_ids, s.case_ids) AS case_ids)
FROM seen s LEFT JOIN opened o USING (repo, signature)
ORDER BY last_seen DESC, headline, incident;
