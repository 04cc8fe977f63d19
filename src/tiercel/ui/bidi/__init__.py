"""The back end for Firefox, over WebDriver BiDi."""
