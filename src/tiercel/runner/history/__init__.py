"""What earlier runs showed: every result, flaky tests, and each layer's list of tests."""
