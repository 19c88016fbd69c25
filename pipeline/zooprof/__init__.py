"""Profile a zoo of TFLite and Circle models."""
