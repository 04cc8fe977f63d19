"""Any W3C WebDriver server."""
