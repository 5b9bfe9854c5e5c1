-- `stored.cases` has one row per result of a stage, whose `document` holds only the `fields` that
-- it sets. A row of an earlier format has none of these columns: it is a whole case, and comes first.
ALTER TABLE stored.cases ADD COLUMN revision BIGINT;
ALTER TABLE stored.cases ADD COLUMN result_of VARCHAR;
ALTER TABLE stored.cases ADD COLUMN fields VARCHAR;

-- What failed, so that cases are searched and put into threads without reading their documents.
ALTER TABLE stored.cases ADD COLUMN test_names VARCHAR;  -- one a line
ALTER TABLE stored.cases ADD COLUMN headline VARCHAR;
ALTER TABLE stored.cases ADD COLUMN signature VARCHAR;

-- One row per time that someone dismissed or restored a case, or had it run again.
CREATE TABLE stored.decisions (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    case_id VARCHAR NOT NULL,
    action VARCHAR NOT NULL,  -- dismiss, restore or rerun
    actor VARCHAR NOT NULL,
    note VARCHAR
);
