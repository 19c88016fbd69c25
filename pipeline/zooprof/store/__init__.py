"""Results on disk: schemas, writing, publishing and reading."""
