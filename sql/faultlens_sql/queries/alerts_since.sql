-- One row per alert since the given time, oldest first.
SELECT b.repo, b.written_ns, a.kind, a.service, a.signature, a.case_id
FROM stored.alerts a JOIN stored.batches b USING (batch)
WHERE b.written_ns >= $since_ns ORDER BY b.written_ns;
