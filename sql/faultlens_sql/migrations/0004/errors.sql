-- It was logged as a warning or less, which says that the program dealt with it.
ALTER TABLE stored.errors ADD COLUMN is_handled BOOLEAN;
