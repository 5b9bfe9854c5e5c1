-- One row per group of telemetry batches that may become one, with its batches, the oldest first.
-- Those of the present hour are merged once as they come, and again when the hour is over, so that
-- no row is written more than three times. A batch that a case was opened from stays as it is.
SELECT list({'id': batch_id, 'rows': row_count} ORDER BY written_ns, batch_id) AS batches
FROM (SELECT *, written_ns // 3600000000000 AS hour FROM stored.batches) b
ANTI JOIN stored.cases c ON c.evidence_run = b.run_id
WHERE origin = 'telemetry' AND (hour < $now_ns // 3600000000000 OR replaced IS NULL)
GROUP BY repo, commit_sha, kind, warnings, hour
HAVING count(*) > 1
ORDER BY hour;
