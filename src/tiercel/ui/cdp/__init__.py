"""The back end for Chromium and its webviews, over the Chrome DevTools Protocol."""
