-- One row per evaluation and bug. A candidate that turned out to be no bug is left out.
CREATE OR REPLACE VIEW evaluation_bugs AS
WITH results AS (
    SELECT batch, evaluation, bug, from_json(document, '{
        "suite": "VARCHAR", "project": "VARCHAR", "task": "VARCHAR", "until": "VARCHAR",
        "not_set_up": "VARCHAR", "is_discarded": "BOOLEAN", "failing": "BIGINT",
        "passing": "BIGINT", "faulty": ["VARCHAR"], "has_culprit": "BOOLEAN",
        "ranks": "MAP(VARCHAR, DOUBLE)", "baseline": "MAP(VARCHAR, DOUBLE)",
        "confidence": "DOUBLE", "verdict": "VARCHAR", "false_reproduction": "BOOLEAN",
        "bisected": {
            "commits": "BIGINT", "steps": "BIGINT", "checks": "BIGINT", "git_steps": "BIGINT",
            "is_right": "BOOLEAN"
        },
        "plausible": "BOOLEAN", "correct": "BOOLEAN", "patch_source": "VARCHAR",
        "patch_lines": "BIGINT", "seconds_to_suspect": "DOUBLE",
        "seconds_to_reproduction": "DOUBLE", "seconds_to_green": "DOUBLE", "tokens": "BIGINT",
        "report": "VARCHAR", "real_fix": {"outcome": "VARCHAR"},
        "real_fix_as_generated": {"outcome": "VARCHAR"}, "suggestions": "BIGINT",
        "suggestion": {"correct": "BOOLEAN"}, "seconds_to_suggestion": "DOUBLE"
    }') AS r
    FROM stored.evaluations
)
SELECT evaluation, bug, from_ns(b.written_ns) AS ts, r.suite, r.project, r.task, r.until,
       r.not_set_up, r.failing, r.passing, r.faulty, r.has_culprit,
       r.ranks['file'] AS file_rank, r.ranks['function'] AS function_rank,
       r.ranks['line'] AS line_rank, r.ranks['commit'] AS commit_rank,
       r.baseline['file'] AS baseline_file_rank, r.baseline['function'] AS baseline_function_rank,
       r.baseline['line'] AS baseline_line_rank, r.baseline['commit'] AS baseline_commit_rank,
       r.confidence, r.verdict, r.false_reproduction,
       r.bisected.commits AS bisect_commits, r.bisected.steps AS bisect_steps,
       r.bisected.checks AS bisect_checks,
       r.bisected.git_steps AS git_bisect_steps, r.bisected.is_right AS culprit_is_right,
       r.plausible, r.correct, r.patch_source, r.patch_lines,
       r.seconds_to_suspect, r.seconds_to_reproduction, r.seconds_to_green, r.tokens, r.report,
       r.real_fix.outcome AS real_fix, r.real_fix_as_generated.outcome AS real_fix_as_generated,
       r.suggestions, r.suggestion.correct AS suggestion_correct, r.seconds_to_suggestion
FROM results JOIN stored.batches b USING (batch)
WHERE NOT r.is_discarded;

-- One row per evaluation, level and ranker. A bug that was not found is a miss.
CREATE OR REPLACE VIEW evaluation_metrics AS
WITH ranks AS (
    SELECT evaluation, task, has_culprit,
           unnest(['file', 'function', 'line', 'commit']) AS level,
           ranker,
           unnest(CASE ranker
               WHEN 'faultlens' THEN [file_rank, function_rank, line_rank, commit_rank]
               ELSE [baseline_file_rank, baseline_function_rank, baseline_line_rank,
                     baseline_commit_rank]
           END) AS rank
    FROM evaluation_bugs, (VALUES ('faultlens'), ('baseline')) rankers (ranker)
    WHERE not_set_up IS NULL
)
SELECT evaluation, level, ranker, count(*) AS bugs,
       count(*) FILTER (rank <= 1) / bugs AS top_1,
       count(*) FILTER (rank <= 3) / bugs AS top_3,
       count(*) FILTER (rank <= 5) / bugs AS top_5,
       count(*) FILTER (rank <= 10) / bugs AS top_10,
       avg(coalesce(1 / rank, 0)) AS mrr
FROM ranks
WHERE level <> 'commit' OR has_culprit
GROUP BY evaluation, level, ranker
-- Ochiai ranks no commits, and BM25 only files.
HAVING ranker = 'faultlens' OR count(rank) > 0
    OR level = 'file' OR (level <> 'commit' AND bool_or(task = 'tests'));
