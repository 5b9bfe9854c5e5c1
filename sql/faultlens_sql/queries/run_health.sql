-- One row: how well a run's coverage was matched to the commit and joined to its tests.
SELECT count(DISTINCT path) FILTER (in_repo) AS matched_paths,
       count(DISTINCT path) FILTER (NOT in_repo) AS unmatched_paths,
       (SELECT share FROM coverage_join WHERE run_id = $run_id) AS joined_share
FROM stored.coverage WHERE run_id = $run_id;
