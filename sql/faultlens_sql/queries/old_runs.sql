-- One row per run of which no batch was written since the cutoff.
WITH marks AS (
    SELECT evidence_run AS run_id, list(batch_id) AS marks
    FROM stored.triaged JOIN stored.batches USING (batch) GROUP BY evidence_run
), old AS (
    SELECT run_id, list(batch_id) AS batch_ids, list(slot) AS slots
    FROM stored.batches WHERE run_id IS NOT NULL
    GROUP BY run_id HAVING max(written_ns) / 1e9 < $cutoff_s
)
SELECT run_id, batch_ids, slots, coalesce(marks, []) AS marks FROM old LEFT JOIN marks USING (run_id);
