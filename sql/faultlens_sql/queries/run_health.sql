-- One row: how well a run's evidence was read and joined.
SELECT (SELECT coalesce(sum(len(problems)), 0)::BIGINT FROM stored.batches WHERE run_id = $run_id) AS problems,
       count(DISTINCT path) FILTER (in_repo) AS matched_paths,
       count(DISTINCT path) FILTER (NOT in_repo) AS unmatched_paths,
       (SELECT share FROM coverage_join WHERE run_id = $run_id) AS joined_share
FROM stored.coverage WHERE run_id = $run_id;
