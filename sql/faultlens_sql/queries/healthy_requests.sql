-- One row per distinct request that a service served well. First are those that are most like the
-- failing one: of its operation, by the same code, and near it in time.
SELECT trace_id, name, attributes,
       coalesce(release = $release, resource = $resource, false) AS is_same_code
FROM (
    FROM stored.requests
    WHERE (repo = $repo) IS NOT FALSE AND service IS NOT DISTINCT FROM $service AND NOT is_error
      AND time_ns BETWEEN $time_ns - 86400000000000 AND $time_ns + 86400000000000
    ORDER BY name <> $name, abs(time_ns - $time_ns) LIMIT 2000
)
WHERE coalesce(status, 200) < 400
  AND trace_id NOT IN (SELECT trace_id FROM stored.unhandled_errors WHERE trace_id IS NOT NULL)
ORDER BY name <> $name, is_same_code DESC, abs(time_ns - $time_ns), record_id
LIMIT 200;
