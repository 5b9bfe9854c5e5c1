-- One row: the number of the newest batch that a running service sent.
SELECT coalesce(max(batch), 0) AS batch FROM stored.batches WHERE origin = 'telemetry';
