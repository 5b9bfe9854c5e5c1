-- One row per time that a new error or a jump in the error rate called for a case.
CREATE OR REPLACE VIEW alerts AS
SELECT from_ns(b.written_ns) AS ts, b.repo, a.kind, a.service, a.signature, a.case_id, a.detail
FROM stored.alerts a JOIN stored.batches b USING (batch);

-- Of so many failures in so many tries, at the rate that fits them best.
CREATE OR REPLACE MACRO stored.log_likelihood(failures, tries) AS
    CASE WHEN failures IN (0, tries) THEN 0
         ELSE failures * ln(failures / tries) + (tries - failures) * ln(1 - failures / tries) END;

-- One row per report of an error outside a test run. Its repository is the one that it was
-- delivered for, or that the settings name: what a sender says of a service moves nothing here.
CREATE OR REPLACE VIEW stored.production_errors AS
SELECT coalesce(b.repo, s.repo) AS repo, e.service, e.signature, e.type, e.message,
       from_ns(coalesce(e.time_ns, b.written_ns)) AS ts,
       -- A span and a log of one trace report one failure.
       coalesce(e.trace_id, e.request_id, e.error_id) AS occurrence
FROM stored.errors e JOIN stored.batches b USING (batch) LEFT JOIN stored.services s USING (service)
ANTI JOIN stored.test_records t ON t.run_id = e.run_id
WHERE e.exception = 0 AND e.test_name IS NULL;
