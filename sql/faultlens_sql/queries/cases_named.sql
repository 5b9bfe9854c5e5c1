-- One row per given case, in the given order.
SELECT unnest($ids::VARCHAR[]) AS case_id;
