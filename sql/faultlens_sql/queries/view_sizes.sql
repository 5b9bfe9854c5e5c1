-- One row: the number of rows in each view of evidence, without building those that are dear.
WITH sizes AS (
    SELECT coalesce(sum(test_results), 0)::BIGINT AS test_results,
           coalesce(sum(covered_lines), 0)::BIGINT AS covered_lines,
           (SELECT count(*) FROM stored.spans) AS spans, (SELECT count(*) FROM stored.logs) AS logs,
           (SELECT count(*) FROM stored.metric_points) AS metric_points,
           (SELECT count(*) FROM errors) AS errors, (SELECT count(*) FROM commits) AS commits,
           (SELECT count(*) FROM builds) AS builds,
           (SELECT count(*) FROM stored.static_alerts) AS static_alerts,
           (SELECT count(*) FROM review_comments) AS review_comments
    FROM stored.run_sizes SEMI JOIN stored.batches USING (run_id)
)
SELECT *, covered_lines + spans + logs + errors + (SELECT count(*) FROM stored.test_records)
          + (SELECT count(*) FROM frames) + (SELECT count(*) FROM hunks) AS debug_facts
FROM sizes;
