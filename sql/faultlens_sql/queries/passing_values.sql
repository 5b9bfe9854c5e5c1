-- One row per last word of an attribute's name, with some of the values that it has in recent spans
-- and logs that show no failure, each as JSON.
WITH recent AS (
    SELECT attributes FROM (
        SELECT run_id, service, trace_id, time_ns, attributes FROM stored.spans WHERE NOT is_error
        UNION ALL
        SELECT run_id, service, trace_id, time_ns, attributes FROM stored.logs
        WHERE coalesce(severity, '') NOT IN ('error', 'fatal')
    ) ANTI JOIN (SELECT trace_id FROM traces WHERE failed) USING (trace_id)
    WHERE attributes IS NOT NULL AND stored.is_within($repo::VARCHAR, run_id, service)
    ORDER BY time_ns DESC LIMIT 20000
), plain AS (
    SELECT DISTINCT regexp_extract(key, '\w*$') AS name, value::VARCHAR AS value
    FROM recent, json_each(attributes)
    WHERE type IN ('BIGINT', 'UBIGINT', 'DOUBLE', 'BOOLEAN', 'VARCHAR')
      AND length(value::VARCHAR) <= 200 AND NOT contains(value::VARCHAR, '[REDACTED')
)
SELECT name, list(value ORDER BY hash(value))[:50] AS found FROM plain WHERE name <> '' GROUP BY name;
