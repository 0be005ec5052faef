"""The public cohorts, one source a file, with the tables that are bundled."""
