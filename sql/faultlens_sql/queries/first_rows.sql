-- The first rows of a view, each with the number of them all.
SELECT *, count(*) OVER () AS total FROM "{view}" WHERE {condition} LIMIT $most;
