"""Everything that reads data or computes. Nothing here imports Qt."""
