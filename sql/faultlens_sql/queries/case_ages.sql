-- One row per case, those that another has taken over included, with what retention goes by.
SELECT case_id, b.written_ns / 1e9 AS written_s, b.repo, b.commit_sha, stage = 'closed' AS is_closed,
       case_id IN (SELECT case_id FROM stored.patch_outcomes WHERE outcome IN ('merged', 'edited'))
           AS is_merged,
       (document ->> '$.subject.uncommitted')::BOOLEAN AS uncommitted,
       [evidence_run, document ->> '$.reproduction.traced_run'] AS runs
FROM stored.cases JOIN stored.batches b USING (batch);
