"""WebKitGTK, through its automation and inspector protocols."""
