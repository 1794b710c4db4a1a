"""What any question can use: steps, selecting and evaluating, permutations, many subjects, and resuming."""
