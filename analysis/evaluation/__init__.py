"""Cross-validation and what is measured from it."""
