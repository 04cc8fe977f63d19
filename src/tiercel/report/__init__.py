"""Shows a report: on the terminal, as JSON and as JUnit XML. Reports arrive here already masked."""
