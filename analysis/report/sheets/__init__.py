"""One function for each panel, from a `View` to a `Sheet`."""
