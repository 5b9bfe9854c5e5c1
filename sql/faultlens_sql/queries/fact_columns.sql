-- One row per column of the fact table.
SELECT column_name AS name, column_type AS type FROM (DESCRIBE debug_facts);
