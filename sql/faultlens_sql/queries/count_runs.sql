-- One row per run, or that of the given one, with its rows in `test_results` and `covered_lines`.
-- Bits are counted, since unpacking them takes a hundred times as long.
WITH maps AS MATERIALIZED (
    SELECT run_id, test_name, path, in_repo, lines FROM coverage_bitmaps
    WHERE ($run_id::VARCHAR IS NULL OR run_id = $run_id) AND octet_length(lines) > 0
), sizes AS (
    SELECT run_id, count(*) AS test_results, 0 AS covered_lines FROM test_results
    WHERE $run_id::VARCHAR IS NULL OR run_id = $run_id GROUP BY run_id
    UNION ALL
    SELECT run_id, 0, bit_count(lines::BIT) FROM maps
    UNION ALL
    SELECT f.run_id, 0, 1 FROM (SELECT DISTINCT * FROM stored.stack_lines) f
    LEFT JOIN maps m ON m.run_id = f.run_id AND m.test_name IS NOT DISTINCT FROM f.test_name
        AND m.path = f.path AND m.in_repo
    WHERE ($run_id::VARCHAR IS NULL OR f.run_id = $run_id)
      AND CASE WHEN f.line < 8 * octet_length(m.lines)
               THEN get_bit(m.lines::BIT, f.line::INTEGER) = 0 ELSE true END
)
SELECT run_id, sum(test_results)::BIGINT AS test_results, sum(covered_lines)::BIGINT AS covered_lines
FROM sizes GROUP BY run_id;
