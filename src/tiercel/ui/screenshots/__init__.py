"""Takes screenshots, and compares them with baselines."""
