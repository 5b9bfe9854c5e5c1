-- `stored.cases` has one row per result of a stage, whose `document` holds only the `fields` that
-- it sets. A row of an earlier format has none of these columns: it is a whole case, and comes first.
ALTER TABLE stored.cases ADD COLUMN revision BIGINT;
ALTER TABLE stored.cases ADD COLUMN result_of VARCHAR;
ALTER TABLE stored.cases ADD COLUMN fields VARCHAR;
