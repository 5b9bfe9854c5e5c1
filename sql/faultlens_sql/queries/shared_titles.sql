-- One row per report of a run and test in it whose titles another report has in another file.
-- A path that only one machine knows tells nothing apart.
WITH named AS (
    SELECT DISTINCT batch, test_name, path,
           -- jest-junit gives the whole title twice.
           CASE WHEN starts_with(test_name, path || '::') THEN test_name[len(path) + 3:]
                WHEN classname = name THEN trim(name) ELSE test_name END AS title
    FROM stored.test_records
    WHERE run_id = $run_id AND scope = 'test' AND attempts > 0
      AND NOT regexp_matches(path, '^/|^\w+:|\\') AND NOT contains(test_name, '.py::')
)
SELECT batch, test_name, path || '::' || title AS apart FROM named
QUALIFY min(path) OVER (PARTITION BY title) <> max(path) OVER (PARTITION BY title)
    AND apart <> test_name;
