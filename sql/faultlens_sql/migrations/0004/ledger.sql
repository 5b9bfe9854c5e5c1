-- How a batch of evidence came: command, inbox, http, forge or sandbox.
ALTER TABLE stored.batches ADD COLUMN via VARCHAR;
-- How many others were merged into it.
ALTER TABLE stored.batches ADD COLUMN replaced BIGINT;

-- One row per run that has tests or coverage, with its share of the two views that are dear to
-- count. No batch holds these rows: they are counted again when they are missing or out of date.
CREATE TABLE stored.run_sizes (
    run_id VARCHAR NOT NULL,
    last_batch BIGINT NOT NULL,
    test_results BIGINT NOT NULL,
    covered_lines BIGINT NOT NULL
);
