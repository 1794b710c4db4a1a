"""From files, through a plan of what goes with what, to a `Dataset`."""
