-- One row per run, with the name of the forge's build that it is of, if any. A build has all
-- its legs in one run. Unless it passed, the leg that a test fails in may have left no report.
CREATE OR REPLACE VIEW stored.runs_of_builds AS
SELECT r.*, b.build, coalesce(b.passed, true) AS can_close FROM main.runs r
LEFT JOIN (
    SELECT evidence_run AS run_id, min(name) AS build, bool_and(passed) AS passed
    FROM stored.builds GROUP BY ALL
) b USING (run_id);

-- One row per case, with what failed, and in which run. A case of store format 3 or earlier has no
-- summary of its failures, so its document is read.
CREATE OR REPLACE VIEW stored.case_summaries AS
WITH earlier AS (
    SELECT case_id, json_extract_string(document, '$.failures[*].test') AS tests,
           coalesce(document ->> 'issue', concat_ws(': ',
               document ->> '$.failures[0].stack.exceptions[0].type',
               document ->> '$.failures[0].stack.exceptions[0].message')) AS text
    FROM stored.cases WHERE fields IS NULL
    QUALIFY batch = max(batch) OVER (PARTITION BY case_id)
)
SELECT c.case_id, c.repo, c.commit_sha, c.evidence_run AS run_id, c.verdict, c.stage, c.unattended,
       c.top_suspect, c.culprit, c.signature, c.batch, c.result_of,
       list_filter(coalesce(string_split(c.test_names, chr(10)), e.tests, []),
                   lambda name: name <> '') AS tests,
       coalesce(c.headline, split_part(e.text, chr(10), 1), '') AS headline,
       from_ns(coalesce(c.opened_ns, c.written_ns)) AS opened_at, coalesce(r.ts, opened_at) AS ran_at,
       r.branch, r.pull_request, r.head_sha, r.job, r.runtime, r.env, r.feature_flags, r.variables,
       r.image_digest, r.build
FROM stored.latest_cases c LEFT JOIN earlier e USING (case_id)
LEFT JOIN stored.runs_of_builds r ON r.run_id = c.evidence_run
WHERE c.merged_into IS NULL;

-- One row per case whose tests all passed when the same job last ran its commit again. Without the
-- name of a job or build, that may be another leg of a matrix, unless the case was found to be flaky. Nor
-- does a pass outweigh a failure that was reproduced every time.
CREATE OR REPLACE VIEW stored.passed_reruns AS
WITH again AS (
    SELECT c.case_id, r.run_id, r.ts, r.can_close, len(c.tests) AS wanted, unnest(c.tests) AS test_name
    FROM stored.case_summaries c JOIN stored.runs_of_builds r USING (repo, commit_sha)
    WHERE r.ts > c.ran_at AND (coalesce(c.job, c.build) IS NOT NULL OR c.verdict = 'flaky')
      AND r.build IS NOT DISTINCT FROM c.build
      AND c.verdict NOT IN ('reproduced', 'patch_verified', 'environment')
      AND (r.job, r.runtime, r.env, r.feature_flags, r.variables, r.image_digest)
          IS NOT DISTINCT FROM (c.job, c.runtime, c.env, c.feature_flags, c.variables, c.image_digest)
), judged AS (
    SELECT case_id, a.ts,
           count(DISTINCT test_name) FILTER (outcome IN ('passed', 'flaky')) = wanted
               AND NOT bool_or(outcome IN ('failed', 'errored') AND NOT retried)
               AND bool_and(can_close) AS passed
    FROM again a JOIN main.test_records USING (run_id, test_name)
    GROUP BY case_id, run_id, a.ts, wanted
)
SELECT case_id, max(ts) AS passed_at FROM judged GROUP BY case_id HAVING arg_max(passed, ts);

-- One row per decision that someone made about a case.
CREATE OR REPLACE VIEW stored.case_decisions AS
SELECT d.case_id, d.action, d.actor, d.note, from_ns(b.written_ns) AS ts
FROM stored.decisions d JOIN stored.batches b USING (batch);

-- One row per case, with its thread and whether it is still open. A thread is the cases of one
-- branch that have the same failure and were ended by the same green commit, or by none yet.
-- `place` orders commits: the history has them in order, and a run of an old commit may come late.
-- A dismissal holds for the cases that the thread had at the time.
CREATE OR REPLACE VIEW stored.case_states AS
WITH threaded AS MATERIALIZED (
    SELECT c.*, k.author, k.subject, (coalesce(k.ts, c.ran_at), k.sequence, c.ran_at) AS place,
           g.green_commit, from_ns(g.green_ns) AS green_at,
           left(md5(to_json([c.repo, c.branch, c.pull_request::VARCHAR, c.tests[1], g.green_commit,
                             coalesce(c.signature, c.headline)])), 16) AS thread
    FROM stored.case_summaries c LEFT JOIN stored.recoveries g USING (case_id)
    LEFT JOIN stored.ordered_commits k ON k.repo = c.repo AND k.commit_sha = c.commit_sha
), decided AS (
    SELECT thread, arg_max(action, ts) AS action, max(ts) AS decided_at
    FROM stored.case_decisions JOIN threaded USING (case_id) WHERE action <> 'rerun' GROUP BY thread
), landed AS (
    SELECT case_id, min(landed_in) AS landed_in, from_ns(min(landed_ns)) AS landed_at
    FROM stored.patch_outcomes WHERE outcome IN ('merged', 'edited') GROUP BY case_id
)
SELECT t.*, l.landed_in,
       CASE WHEN green_commit IS NOT NULL THEN 'green'
            WHEN l.case_id IS NOT NULL THEN 'merged'
            WHEN action = 'dismiss' AND decided_at >= opened_at THEN 'dismissed'
            WHEN passed_at IS NOT NULL THEN 'passed_on_rerun'
            ELSE 'open' END AS state,
       CASE state WHEN 'green' THEN green_at WHEN 'merged' THEN landed_at
                  WHEN 'dismissed' THEN decided_at WHEN 'passed_on_rerun' THEN passed_at END AS closed_at,
       count(DISTINCT commit_sha) OVER (PARTITION BY thread) AS commits,
       arg_min(commit_sha, place) OVER (PARTITION BY thread) AS first_commit
FROM threaded t LEFT JOIN decided USING (thread) LEFT JOIN landed l USING (case_id)
LEFT JOIN stored.passed_reruns USING (case_id);

-- One row per sign of an incident: a report of an error signature, a kind of failure that came with
-- no exception, or a jump in an error rate.
CREATE OR REPLACE VIEW stored.incident_events AS
SELECT left(md5(to_json([repo, signature, CASE WHEN signature IS NULL THEN service END,
                         CASE WHEN signature IS NULL THEN headline END])), 16) AS incident, *
FROM (
    SELECT repo, signature, service, ts, occurrence, release,
           concat_ws(': ', type, nullif(split_part(message, chr(10), 1), '')) AS headline
    FROM stored.production_errors
    UNION ALL BY NAME
    SELECT repo, service, ts, headline, CASE WHEN source <> 'metric' THEN occurrence END AS occurrence,
           'No exception was reported' AS detail
    FROM stored.production_failures
    UNION ALL BY NAME
    SELECT repo, service, ts, 'The error rate jumped' AS headline, case_id, detail
    FROM main.alerts WHERE kind = 'error_rate'
);
