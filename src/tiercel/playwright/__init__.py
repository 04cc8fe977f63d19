"""Playwright's synchronous API on top of `ui`, for `pytest --tiercel-playwright`.

It translates names, units and errors. Anything that talks to a page belongs in `ui`.
"""
