-- One row per service and version, a service's newest version first.
SELECT * FROM service_health
WHERE $repo::VARCHAR IS NULL OR repo = $repo
ORDER BY service, first_seen DESC, version, repo;
