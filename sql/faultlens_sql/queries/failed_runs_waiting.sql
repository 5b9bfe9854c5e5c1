-- One row per ingested run of a known repository that has failing tests, and either evidence newer
-- than its last triage, or late failures whose case has now closed.
WITH recent AS (
    SELECT run_id, max(batch) AS batch, max(written_ns) AS evidence_ns FROM stored.batches
    WHERE batch > $cursor AND origin = 'ingest' AND repo IS NOT NULL
      AND slot NOT IN (SELECT slot FROM stored.pruned_evidence)
    GROUP BY run_id
), due AS (
    SELECT recent.* FROM recent
    ANTI JOIN stored.triaged t
        ON t.evidence_run = recent.run_id AND t.evidence_ns >= recent.evidence_ns
    UNION ALL
    SELECT t.evidence_run, greatest(t.batch, c.batch), t.evidence_ns
    FROM stored.triaged t JOIN stored.latest_cases c ON c.case_id = t.waits_for
    WHERE c.stage = 'closed' AND greatest(t.batch, c.batch) > $cursor
), announced AS (
    SELECT run_id, max(total) - count(DISTINCT number) AS missing FROM stored.shards GROUP BY run_id
)
SELECT run_id AS key, min(batch) AS batch, max(evidence_ns) AS evidence_ns,
       max(missing) AS missing_shards
FROM due LEFT JOIN announced USING (run_id)
SEMI JOIN (FROM test_results WHERE outcome IN ('failed', 'errored')) USING (run_id)
GROUP BY run_id ORDER BY batch;
