-- One row if the slot holds a problem that was reported since the given time.
SELECT problems[1] AS text FROM stored.batches
WHERE slot = $slot AND len(problems) > 0 AND written_ns > $since_ns;
