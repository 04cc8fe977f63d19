"""The report as one HTML file that opens offline.

Captured text reaches the page only as JSON, and its script puts that into text nodes only. The page's
policy lets nothing else run and nothing be fetched.
"""
