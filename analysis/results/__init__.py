"""The description of an analysis, and its results: for one subject or many, and for any question."""
