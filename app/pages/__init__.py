"""The panels around the slices."""
