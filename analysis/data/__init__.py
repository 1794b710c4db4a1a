"""The data set, its design, and the splits and shuffles that the design allows."""
