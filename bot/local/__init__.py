"""What commands read on a user's machine: a clone's history, config and owner files, the database and the cache."""
