-- One row per batch of evidence that was loaded after the given one, the newest first.
-- A rebuild numbers the batches anew, from the clock. What was written long before is no news.
SELECT batch, batch_id, run_id, repo, commit_sha, kind, source, via, origin, row_count, problems,
       written_ns, list_contains(tables, 'test_records') AS has_tests,
       list_contains(tables, 'coverage') AS has_coverage
FROM stored.batches
WHERE batch > $after AND written_ns // 1000 > $after - 3600000000
  AND list_contains($via::VARCHAR[], via)
ORDER BY batch DESC;
