"""Types and settings that every subject shares."""
