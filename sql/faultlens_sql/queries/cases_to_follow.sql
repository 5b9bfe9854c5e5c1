-- One row per recent case that has a verified patch, or whose tests have not passed again, or that
-- went green at a commit where some test failed, which may be one of its own.
SELECT case_id FROM stored.latest_cases
WHERE merged_into IS NULL AND written_ns > $since_ns AND (
    verdict = 'patch_verified'
    OR (tests > 0 AND case_id NOT IN (
        SELECT case_id FROM stored.recoveries
        ANTI JOIN (
            SELECT commit_sha FROM runs
            SEMI JOIN (FROM stored.test_records WHERE outcome IN ('failed', 'errored')) USING (run_id)
        ) ON commit_sha = green_commit)))
ORDER BY repo, case_id;
