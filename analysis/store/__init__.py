"""The results folder: what is saved, and how it opens again."""
