-- One row per operation and status that production has answered with a failure and no exception,
-- and that has never had a case, with its first instance.
WITH failures AS (
    SELECT *, left(md5(concat_ws(chr(10), service, name, status)), 16) AS signature
    FROM stored.requests r
    WHERE origin = 'telemetry' AND repo IS NOT NULL AND written_ns >= $since_ns AND is_error AND failed
      AND NOT EXISTS (
          FROM stored.errors e
          WHERE e.trace_id = r.trace_id AND e.service IS NOT DISTINCT FROM r.service)
)
SELECT repo, service, signature, name, min(least(end_ns, written_ns)) AS first_ns,
       unnest(arg_min({'run_id': run_id, 'trace_id': trace_id, 'record_id': record_id,
                       'message': status_message}, written_ns))
FROM failures ANTI JOIN alerts USING (repo, signature)
GROUP BY repo, service, signature, name
ORDER BY count(*) DESC, signature;
