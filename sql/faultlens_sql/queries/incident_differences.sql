-- One row per value that the failing requests have more often than the passing ones, by more than
-- chance would give any of the values that were looked at. `evidence` is the G statistic.
WITH population AS MATERIALIZED (
    SELECT record_id, trace_id, service, name, is_hit, attributes, resource, feature_flags
    FROM stored.incident($repo::VARCHAR, $service::VARCHAR, $name::VARCHAR, $signature::VARCHAR)
    QUALIFY row_number() OVER (PARTITION BY is_hit ORDER BY hash(record_id)) <= $most
), facts AS (
    SELECT record_id, is_hit, 0 AS kind, 'flag ' || key AS key, value ->> '$' AS value
    FROM population, json_each(feature_flags)
    UNION ALL
    SELECT record_id, is_hit, 1, key, value ->> '$' FROM population, json_each(resource)
    UNION ALL
    SELECT p.record_id, is_hit, 1, 'release of ' || s.service, coalesce(s.version, s.commit_sha)
    FROM population p JOIN stored.spans s USING (trace_id)
    WHERE s.service <> p.service AND stored.is_within($within::VARCHAR, s.run_id, s.service)
    UNION ALL
    SELECT record_id, is_hit, 2, 'operation', name FROM population
    UNION ALL
    SELECT record_id, is_hit, 2, 'parameter ' || split_part(pair, '=', 1), split_part(pair, '=', 2)
    FROM population, unnest(string_split(coalesce(attributes ->> '$."url.query"', split_part(
        coalesce(attributes ->> '$."http.target"', attributes ->> '$."http.url"'), '?', 2)), '&')) t(pair)
    WHERE pair <> ''
    UNION ALL
    SELECT record_id, is_hit, 3, key, value ->> '$' FROM population, json_each(attributes)
), counted AS (
    SELECT kind, key, value, count(DISTINCT record_id) FILTER (is_hit) AS failing,
           count(DISTINCT record_id) FILTER (NOT is_hit) AS passing, count(*) OVER () AS looked_at
    FROM facts WHERE value IS NOT NULL AND NOT regexp_matches(key, $untelling, 'i')
    GROUP BY kind, key, value HAVING failing > 0
), totals AS (
    SELECT count(*) FILTER (is_hit) AS of_failing, count(*) FILTER (NOT is_hit) AS of_passing
    FROM population
)
SELECT key, value, failing, of_failing, passing, of_passing,
       2 * (stored.log_likelihood(failing, of_failing) + stored.log_likelihood(passing, of_passing)
            - stored.log_likelihood(failing + passing, of_failing + of_passing)) AS evidence
FROM counted, totals
-- Chance gives one value a statistic of 10.8 once in 1,000 times.
WHERE failing * of_passing > passing * of_failing AND evidence >= 10.8 + 2 * ln(looked_at)
ORDER BY round(evidence, 3) DESC, kind, key NOT LIKE '%version', key, value
LIMIT 5;
