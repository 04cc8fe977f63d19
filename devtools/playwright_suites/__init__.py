"""Other projects' Playwright suites, unedited, under Playwright and under `--tiercel-playwright`."""
