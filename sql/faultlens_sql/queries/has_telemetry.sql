-- One row if the store holds any span or log, otherwise none.
SELECT 1 FROM stored.spans UNION ALL SELECT 1 FROM stored.logs LIMIT 1;
