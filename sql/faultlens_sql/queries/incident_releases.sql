-- One row per release that served the operations of an incident, in the order of first sight.
SELECT any_value(version) AS version, any_value(commit_sha) AS commit, count(*) AS requests,
       count(*) FILTER (is_hit) AS failures, from_ns(min(time_ns)) AS first_seen,
       from_ns(min(time_ns) FILTER (is_hit)) AS first_failure,
       from_ns(max(time_ns) FILTER (is_hit)) AS last_failure,
       list(DISTINCT name) AS operations,
       coalesce(arg_max(trace_id, time_ns, 3) FILTER (is_hit), []) AS trace_ids
FROM stored.incident($repo::VARCHAR, $service::VARCHAR, $name::VARCHAR, $signature::VARCHAR)
GROUP BY release ORDER BY min(time_ns), release;
