"""Development helpers: a model writer, realistic networks, benchmarks and fitting. Not shipped."""
