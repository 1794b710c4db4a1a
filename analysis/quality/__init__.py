"""A look at the samples as they were read: measures of each, and what stands out. It changes no result."""
