-- One row per result of a stage. The summary is that of the case once the result was added.
CREATE OR REPLACE VIEW stored.case_revisions AS
SELECT c.* REPLACE (coalesce(c.revision, 0) AS revision), b.repo, b.commit_sha, b.written_ns
FROM stored.cases c JOIN stored.batches b USING (batch);

-- One row per case, with its latest summary. Those that another has taken over are included.
CREATE OR REPLACE VIEW stored.latest_cases AS
SELECT * EXCLUDE (document, fields) FROM stored.case_revisions
SEMI JOIN (
    SELECT case_id, arg_max(batch, coalesce(revision, 0)) AS batch FROM stored.cases GROUP BY case_id
) USING (case_id, batch);

-- One row per case, with the latest `value` of one of its fields.
CREATE OR REPLACE MACRO stored.case_field(name) AS TABLE
SELECT case_id, arg_max(document, coalesce(revision, 0)) -> ('$.' || name) AS value
FROM stored.cases WHERE fields IS NULL OR list_contains(string_split(fields, ' '), name)
GROUP BY case_id;

-- One row per member of a list within a field, numbered from 1. As in `cases`, none of a case that
-- another has taken over.
CREATE OR REPLACE MACRO stored.case_items(name, list_path) AS TABLE
SELECT case_id, unnest(range(1, len(items) + 1)) AS number, unnest(items) AS item
FROM (SELECT case_id, json_extract(value, list_path) AS items FROM stored.case_field(name))
SEMI JOIN (FROM stored.latest_cases WHERE merged_into IS NULL) USING (case_id);

-- One row per case. A case that another has taken over is left out.
CREATE OR REPLACE VIEW cases AS
SELECT case_id, from_ns(written_ns) AS ts, repo, commit_sha, evidence_run AS run_id, verdict, stage,
       tests, first_test, top_suspect, culprit
FROM stored.latest_cases WHERE merged_into IS NULL;

-- One row per result that a stage stored for a case, with the verdict that the case then had.
CREATE OR REPLACE VIEW case_results AS
SELECT case_id, revision, coalesce(result_of, 'cases') AS asset, from_ns(written_ns) AS ts, verdict
FROM stored.case_revisions;

-- One row per failure of a case. An error from production has no `test_name` until it is replayed.
CREATE OR REPLACE VIEW case_tests AS
SELECT case_id, item ->> 'test' AS test_name, item ->> 'path' AS path,
       item ->> '$.stack.exceptions[0].type' AS type,
       item ->> '$.stack.exceptions[0].message' AS message
FROM stored.case_items('failures', '$[*]');

CREATE OR REPLACE MACRO stored.suspects_in(name) AS TABLE
SELECT case_id, number AS rank, item ->> 'path' AS path, item ->> 'symbol' AS symbol,
       (item ->> 'line')::BIGINT AS line, (item ->> 'score')::DOUBLE AS score,
       json_extract_string(item, '$.reasons[*]') AS reasons, (item ->> 'churn')::DOUBLE AS churn
FROM stored.case_items(name, '$.suspects[*]');

-- One row per suspect of a case, as its report has them.
CREATE OR REPLACE VIEW suspects AS FROM stored.suspects_in('ranking');

-- One row per suspect of a case, from the evidence alone.
CREATE OR REPLACE VIEW first_suspects AS FROM stored.suspects_in('first_ranking');

-- One row per test of a case and setting that it was rerun under.
CREATE OR REPLACE VIEW reruns AS
SELECT case_id, item ->> 'test' AS test_name, item ->> 'setting' AS setting,
       (item ->> 'passed')::BIGINT AS passed, (item ->> 'failed')::BIGINT AS failed,
       (item ->> 'failed_otherwise')::BIGINT AS failed_otherwise,
       (item ->> 'not_run')::BIGINT AS not_run
FROM stored.case_items('reproduction', '$.tallies[*]');

-- One row per commit that a case's bisection tried, in order.
CREATE OR REPLACE VIEW bisection_steps AS
SELECT case_id, number AS step, item ->> 'commit' AS commit_sha, item ->> 'subject' AS subject,
       item ->> 'result' AS result, item ->> 'detail' AS detail,
       coalesce((item ->> 'is_check')::BOOLEAN, false) AS is_check
FROM stored.case_items('bisection', '$.steps[*]');

-- One row per patch that a source proposed for a case.
CREATE OR REPLACE VIEW patch_candidates AS
SELECT case_id, number AS candidate, item ->> 'source' AS source, item ->> 'summary' AS summary,
       item ->> 'diff' AS diff
FROM stored.case_items('repair', '$.candidates[*]');

-- One row per gate of an attempt. Attempts are numbered from 1, and gates stand in their order.
CREATE OR REPLACE VIEW gate_results AS
SELECT case_id, attempt, found ->> 'name' AS gate, found ->> 'status' AS status,
       found ->> 'detail' AS detail, coalesce((found ->> 'advisory')::BOOLEAN, false) AS advisory,
       source, outcome
FROM (
    SELECT case_id, number AS attempt, item ->> '$.patch.source' AS source,
           item ->> '$.verification.outcome' AS outcome,
           unnest(json_extract(item, '$.verification.gates[*]')) AS found
    FROM stored.case_items('attempts', '$[*]')
);

-- One row per explanation that a case has weighed, rejected ones included.
CREATE OR REPLACE VIEW hypotheses AS
SELECT case_id, item ->> 'hypothesis' AS hypothesis, item ->> 'observation' AS observation,
       item ->> 'check' AS "check", item ->> 'result' AS result, item ->> 'status' AS status,
       item ->> 'basis' AS basis
FROM (
    FROM stored.case_items('reproduction', '$.ledger[*]')
    UNION ALL FROM stored.case_items('bisection', '$.ledger[*]')
    UNION ALL FROM stored.case_items('repair', '$.consultation.ledger[*]')
)
UNION ALL
-- As faultlens/cases/hypotheses.py words it.
SELECT case_id, format('The fault is in {}, at {}:{}', symbol, path, line),
       upper(reasons[1][1]) || reasons[1][2:], 'Rank the lines that the evidence reaches',
       format('it scores highest, {:.2f}; a ranking proves nothing', score), 'open', 'inferred'
FROM suspects WHERE rank = 1;
