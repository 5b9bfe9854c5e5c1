-- One row per recent case that a passing build of the given name and branch could close.
SELECT case_id FROM stored.case_states
WHERE repo = $repo AND build = $build AND (branch <> $branch::VARCHAR) IS NOT TRUE
  AND state IN ('open', 'merged') AND len(tests) > 0 AND opened_at > now()::TIMESTAMP - INTERVAL 30 DAY;
