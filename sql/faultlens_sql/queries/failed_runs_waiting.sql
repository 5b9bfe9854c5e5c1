-- One row per ingested run of a known repository that has failing tests and evidence newer than
-- its last triage.
WITH recent AS (
    SELECT run_id, max(batch) AS batch, max(written_ns) AS evidence_ns FROM stored.batches
    WHERE batch > $cursor AND origin = 'ingest' AND repo IS NOT NULL
      AND slot NOT IN (SELECT slot FROM stored.pruned_evidence)
    GROUP BY run_id
)
SELECT run_id AS key, recent.batch FROM recent
ANTI JOIN stored.triaged t ON t.evidence_run = recent.run_id AND t.evidence_ns >= recent.evidence_ns
SEMI JOIN (FROM test_results WHERE outcome IN ('failed', 'errored')) USING (run_id)
ORDER BY recent.batch;
