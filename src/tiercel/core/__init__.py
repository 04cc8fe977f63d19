"""What every part shares: verdicts, errors, secrets, files, text and waiting. It knows no feature."""
