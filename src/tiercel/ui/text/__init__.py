"""Text, URL and regular expression matching. There is no I/O here."""
