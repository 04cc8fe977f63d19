"""What every part shares: config, verdicts, evidence, secrets, deadlines and processes."""
