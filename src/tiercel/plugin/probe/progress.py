"""Notes whether pytest ran all that it was meant to."""
