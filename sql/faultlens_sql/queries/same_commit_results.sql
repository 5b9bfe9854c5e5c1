-- One row: how often CI ran a test on a commit, and saw it fail, under the conditions of one run.
-- With no such run, those are the conditions under which it came out both ways most often.
WITH judged AS (
    SELECT bool_or(run_id = $run_id) AS has_the_run,
           sum(CASE outcome WHEN 'passed' THEN 0 WHEN 'flaky' THEN greatest(attempts - 1, 1)
                            ELSE attempts END) AS failures,
           sum(CASE outcome WHEN 'flaky' THEN greatest(attempts, 2) ELSE attempts END) AS runs
    FROM test_history
    WHERE repo = $repo AND commit_sha = $commit AND outcome <> 'skipped'
      AND list_has_any([test_name, reported_name], $names::VARCHAR[])
      AND job IS DISTINCT FROM $own_job
    GROUP BY job, runtime, env, feature_flags
)
SELECT failures::BIGINT AS failures, runs::BIGINT AS runs FROM judged
WHERE has_the_run OR $run_id = ''
ORDER BY least(failures, runs - failures) DESC LIMIT 1;
