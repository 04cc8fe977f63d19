"""How secrets are recognised and found. `core/secrets.py` is the front, and loads this on first use."""
