-- One row per finished attempt of a workflow run or a pipeline. The commit is the batch's.
CREATE TABLE stored.builds (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    build_id BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    name VARCHAR NOT NULL,
    passed BOOLEAN NOT NULL,
    evidence_run VARCHAR  -- null when nothing was fetched
);

-- One row per pull request, as it was last seen.
CREATE TABLE stored.pull_request_states (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    number BIGINT NOT NULL,
    state VARCHAR NOT NULL,  -- open, merged or closed
    merge_commit VARCHAR,
    closed_ns BIGINT
);

-- One row per place that was published to, with what it was last given.
CREATE TABLE stored.publications (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    channel VARCHAR NOT NULL,  -- comment, pull_request, slack or code_scanning
    place VARCHAR NOT NULL,  -- a hash of what makes it the same place
    shadow BOOLEAN NOT NULL,
    case_id VARCHAR,
    pull_request BIGINT,
    url VARCHAR,
    body VARCHAR NOT NULL
);
