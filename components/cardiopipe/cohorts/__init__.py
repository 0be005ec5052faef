"""Where patients come from: sources, readers, schemas, validation and folds."""
