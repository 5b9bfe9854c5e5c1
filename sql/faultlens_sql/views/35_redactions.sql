-- One row per batch, column and rule that removed something. The values themselves are gone.
CREATE OR REPLACE VIEW redactions AS
SELECT r.run_id, b.source, b.kind, r.table_name, r.column_name, r.rule, r.count
FROM stored.redactions r JOIN stored.batches b USING (batch);
