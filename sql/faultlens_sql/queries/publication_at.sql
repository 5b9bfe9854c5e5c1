-- One row if the place was published to, with what it was last given.
SELECT body FROM stored.publications WHERE place = $place AND shadow = $shadow;
