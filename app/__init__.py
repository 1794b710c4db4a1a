"""The window and the command line. Nothing here computes."""
