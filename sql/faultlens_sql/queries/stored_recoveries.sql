-- One row per case whose tests have passed again, as it is stored.
SELECT * EXCLUDE (batch, run_id) FROM stored.recoveries;
