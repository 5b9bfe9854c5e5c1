-- One row per day, service and release in which the given incident was seen, with its latest
-- occurrence there. The latest first.
SELECT ts::DATE AS day, service, release, count(DISTINCT occurrence) AS occurrences,
       max(ts) AS last_seen, arg_max(detail, ts) AS detail,
       arg_max(occurrence, ts) FILTER (occurrence IN (SELECT trace_id FROM stored.spans)) AS trace_id
FROM stored.incident_events WHERE incident = $incident GROUP BY ALL ORDER BY last_seen DESC;
