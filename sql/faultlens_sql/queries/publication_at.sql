-- One row if the place was published to, with what it was last given, and for which commit.
SELECT body, b.commit_sha FROM stored.publications JOIN stored.batches b USING (batch)
WHERE place = $place AND shadow = $shadow;
