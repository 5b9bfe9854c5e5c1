-- One row per given case, with where it ran, its thread and whether it is still open.
SELECT case_id, state, branch, pull_request, thread, first_commit, green_commit
FROM stored.case_states WHERE case_id IN (SELECT unnest($ids::VARCHAR[]));
