"""What changed between two runs, why, and whether it is too much."""
