"""Steps that prepare the data for selectors and classifiers, fitted on training samples alone."""
