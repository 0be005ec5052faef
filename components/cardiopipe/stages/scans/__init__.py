"""The stages that differ for a recipe that reads scans. The others are shared with tables."""
