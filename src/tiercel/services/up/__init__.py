"""`tiercel up`: services that stay running between test runs."""
