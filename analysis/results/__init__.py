"""The description of an analysis, its results, and their folder on disk."""
