-- One row per exception of a run's errors, with its frames. A test's own report comes first.
SELECT e.error_id, coalesce(i.test_name, e.test_name) AS test_name, e.trace_id, e.source,
       e.language, e.type, e.message, e.relation, e.parent, e.incomplete, f.frames, e.service,
       e.error_id NOT IN (
           SELECT error_id FROM stored.unhandled_errors WHERE run_id = $run_id) AS is_handled
FROM stored.errors e
LEFT JOIN stored.test_ids i ON i.run_id = e.run_id AND i.alias = e.test_name
LEFT JOIN (
    SELECT batch, error_id, exception,
           list({'path': path, 'line': line, 'function': function, 'code': code, 'in_repo': in_repo}
                ORDER BY depth) AS frames
    FROM stored.frames WHERE run_id = $run_id GROUP BY ALL
) f USING (batch, error_id, exception)
WHERE e.run_id = $run_id
QUALIFY e.batch = max(e.batch) OVER (PARTITION BY e.error_id)
ORDER BY e.source <> 'test', e.rowid;
