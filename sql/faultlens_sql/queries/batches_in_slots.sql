-- One row per loaded batch in one of the given slots.
SELECT version, written_ns, batch_id, slot, batch, tables
FROM stored.batches
WHERE slot IN (SELECT unnest($slots));
