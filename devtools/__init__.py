"""Tools for developing Tiercel, shared by its tests and benchmarks. Not part of the package."""
