-- One row per case of the given case's thread, and per open case with the same failure on another
-- branch. The newest commit first.
WITH states AS MATERIALIZED (FROM stored.case_states)
SELECT s.* EXCLUDE (place), s.thread = own.thread AS is_own_thread
FROM states s JOIN states own ON own.case_id = $case_id AND s.repo = own.repo
WHERE s.thread = own.thread OR s.state = 'open'
  AND (s.tests[1], s.signature) IS NOT DISTINCT FROM (own.tests[1], own.signature)
  AND s.signature IS NOT NULL
  AND (s.branch, s.pull_request) IS DISTINCT FROM (own.branch, own.pull_request)
ORDER BY s.place DESC, s.case_id;
