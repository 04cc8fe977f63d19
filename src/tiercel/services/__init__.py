"""The processes that tests need: started on a free port in a private folder, and always stopped."""
