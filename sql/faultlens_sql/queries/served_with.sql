-- One row with how many requests to an operation passed by way of one release of another service:
-- under other releases of their own, and under `$release` before its first failure.
SELECT count(*) FILTER (r.release <> $release) AS before,
       count(*) FILTER (r.release = $release AND from_ns(r.time_ns) < $first_failure) AS since
FROM stored.requests r
SEMI JOIN (FROM stored.requests WHERE service = $other AND release = $other_release) USING (trace_id)
WHERE (r.repo = $repo) IS NOT FALSE AND r.service IS NOT DISTINCT FROM $service AND r.name = $name
  AND NOT r.failed;
