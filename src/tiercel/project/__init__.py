"""A project's files, and the records that Tiercel keeps in it."""
