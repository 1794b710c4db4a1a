"""The steps of an analysis. Each takes the results so far, and gives them back with its own part added."""
