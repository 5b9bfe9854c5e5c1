-- One row for each of the ten newest builds that failed and may still be run again, which GitHub
-- allows for 30 days.
SELECT build_id FROM builds
WHERE repo = $repo AND NOT passed AND ts > from_ns($now_ns) - INTERVAL 30 DAYS
ORDER BY build_id DESC LIMIT 10;
