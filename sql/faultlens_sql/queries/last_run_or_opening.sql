-- One row: the number of the newest batch from before the given time that is of a run, but for
-- telemetry, or that opens a case.
SELECT coalesce(max(batch), 0) AS batch FROM stored.batches
WHERE written_ns < $before_ns AND (run_id IS NOT NULL AND origin IS DISTINCT FROM 'telemetry'
                                   OR batch IN (SELECT batch FROM stored.cases WHERE result_of = 'cases'));
