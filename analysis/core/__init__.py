"""What every layer shares: errors, declared parameters, progress and the thread pool."""
