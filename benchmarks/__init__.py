"""Side-by-side timings. Each module's docstring gives its method."""
