"""The back end for WebDriver: any W3C server, and WebKitGTK.

A W3C server has no events, so `remote.py` polls it. WebKitGTK's own server only translates each command to
the browser's automation protocol. `webkit/` speaks that itself, because the same connection then gives the
inspector's protocol too: init scripts, the console and the network. Both run `js/channel/` in each document.
"""
