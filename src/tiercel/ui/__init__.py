"""Drives a Chromium browser or a desktop webview over the Chrome DevTools Protocol."""
