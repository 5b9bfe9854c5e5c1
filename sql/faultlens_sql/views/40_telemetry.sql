CREATE OR REPLACE MACRO stored.repo_name(repo) AS
    lower(regexp_extract(regexp_replace(repo, '(\.git)?/*$', ''), '[^/]*$'));

-- One row per service whose repository is known: from the `[services]` setting, or else from VCS
-- attributes that name exactly one repository of the store.
CREATE OR REPLACE VIEW services AS
WITH stated AS (
    SELECT service, arg_max(repository, coalesce(time_ns, 0)) AS repository
    FROM (
        SELECT service, repository, time_ns FROM stored.spans
        UNION ALL SELECT service, repository, time_ns FROM stored.logs
        UNION ALL SELECT service, repository, time_ns FROM stored.metric_points
    )
    WHERE repository IS NOT NULL AND service IS NOT NULL GROUP BY service
), matched AS (
    SELECT service, coalesce(min(repo) FILTER (repo = repository),
                             CASE WHEN count(*) = 1 THEN min(repo) END) AS repo
    FROM stated JOIN (SELECT DISTINCT repo FROM stored.batches)
        ON stored.repo_name(repo) = stored.repo_name(repository)
    GROUP BY service
)
SELECT service, repo, 'settings' AS known_from FROM stored.services
UNION ALL
SELECT service, repo, 'attributes' FROM matched ANTI JOIN stored.services USING (service)
WHERE repo IS NOT NULL;

-- Whether a record is of no other repository than the wanted one, if one is wanted. It goes by how
-- the record was delivered and by the settings, and never by what a sender said of a service.
CREATE OR REPLACE MACRO stored.is_within(wanted, of_run, of_service) AS
    wanted IS NULL OR wanted = coalesce(
        (SELECT max(b.repo) FROM (SELECT run_id AS run, repo FROM stored.batches) b
         WHERE b.run = of_run),
        (SELECT max(s.repo) FROM (SELECT service AS sender, repo FROM stored.services) s
         WHERE s.sender = of_service),
        wanted);

-- One row per row of the table, with what its service and its run add. The run's commit is of the
-- run's repository, so a service that lives in another does not take it.
CREATE OR REPLACE MACRO stored.placed(signals) AS TABLE
SELECT t.* EXCLUDE (batch) REPLACE (
           coalesce(t.commit_sha,
                    CASE WHEN (s.repo <> r.repo) IS NOT TRUE THEN r.commit_sha END) AS commit_sha,
           coalesce(t.env, r.env) AS env),
       from_ns(t.time_ns) AS ts, coalesce(s.repo, r.repo, t.repository) AS repo
FROM query_table(signals) t LEFT JOIN runs r USING (run_id) LEFT JOIN services s USING (service);

-- One row per span.
CREATE OR REPLACE VIEW spans AS
SELECT *, (end_ns - time_ns) / 1e6 AS duration_ms FROM stored.placed('stored.spans');

-- One row per log record.
CREATE OR REPLACE VIEW logs AS FROM stored.placed('stored.logs');

-- One row per data point.
CREATE OR REPLACE VIEW metric_points AS FROM stored.placed('stored.metric_points');
