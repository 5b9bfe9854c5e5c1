-- One row per case, those that another has taken over included, with what retention goes by.
SELECT case_id, written_ns / 1e9 AS written_s, repo, commit_sha, stage = 'closed' AS is_closed,
       case_id IN (SELECT case_id FROM stored.patch_outcomes WHERE outcome IN ('merged', 'edited'))
           AS is_merged,
       (s.value ->> 'uncommitted')::BOOLEAN AS uncommitted,
       [evidence_run, r.value ->> 'traced_run'] AS runs
FROM stored.latest_cases
JOIN stored.case_field('subject') s USING (case_id)
JOIN stored.case_field('reproduction') r USING (case_id);
