"""The manual is installed with the program, for the Help menu."""
