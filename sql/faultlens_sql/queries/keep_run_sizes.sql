-- Stores the sizes of runs, in place of their earlier ones.
MERGE INTO stored.run_sizes USING (
    SELECT unnest($run_id::VARCHAR[]) AS run_id, unnest($last_batch::BIGINT[]) AS last_batch,
           unnest($test_results::BIGINT[]) AS test_results,
           unnest($covered_lines::BIGINT[]) AS covered_lines
) USING (run_id)
WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT;
