-- When a case was opened, first reproduced and first given a verified patch.
ALTER TABLE stored.cases ADD COLUMN opened_ns BIGINT;
ALTER TABLE stored.cases ADD COLUMN reproduced_ns BIGINT;
ALTER TABLE stored.cases ADD COLUMN verified_ns BIGINT;

-- One row per verified patch of a case.
CREATE TABLE stored.patch_outcomes (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    case_id VARCHAR NOT NULL,
    patch_id VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    detail VARCHAR NOT NULL,
    landed_in VARCHAR,
    landed_ns BIGINT,
    reverted_in VARCHAR
);

-- One row per case whose tests were seen to pass again, with the first run that showed it.
CREATE TABLE stored.recoveries (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    case_id VARCHAR NOT NULL,
    green_commit VARCHAR NOT NULL,
    red_ns BIGINT NOT NULL,
    green_ns BIGINT NOT NULL
);
