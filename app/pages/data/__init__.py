"""The Data page: the files, how they go together, and what is in doubt."""
