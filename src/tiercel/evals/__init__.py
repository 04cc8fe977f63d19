"""The judge model, repeated trials and their cases."""
