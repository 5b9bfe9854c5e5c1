-- One row per error signature from production that has never had a case, the most frequent first,
-- with the run that reported it last.
SELECT b.repo, e.signature, arg_max(e.service, e.batch) AS service,
       arg_max(e.run_id, e.batch) AS run_id
FROM stored.unhandled_errors e JOIN stored.batches b USING (batch)
ANTI JOIN alerts a ON a.repo = b.repo AND a.signature = e.signature
WHERE b.origin = 'telemetry' AND b.repo IS NOT NULL AND e.exception = 0 AND e.test_name IS NULL
GROUP BY b.repo, e.signature
ORDER BY count(*) DESC, min(e.batch), e.signature;
