"""Time zooprof beside its baselines."""
