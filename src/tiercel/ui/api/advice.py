"""Says what to use in place of a Playwright name that `ui` does not have."""

from tiercel.core.errors import suggest

_INSTEAD = {
    "wait_for_timeout": "expect(...), which waits until a condition holds, or ui.clock to skip time",
    "wait_for_selector": "ui.find(selector).wait_for()",
    "query_selector element_handle evaluate_handle": "a locator, such as ui.find(selector), and its js()",
    "query_selector_all element_handles": "ui.find(selector).all()",
    "eval_on_selector": "ui.find(selector).js(function)",
    "eval_on_selector_all evaluate_all": "js() on each locator of all(), or all_text_contents()",
    "drag_and_drop": "ui.find(source).drag_to(ui.find(target))",
    "context browser": "ui itself, which has cookies(), route() and the rest, or ui.new_context()",
    "new_page": "ui.new_tab()",
    "pages": "ui.windows",
    "expect_page": "ui.expect_popup()",
    "is_closed": "ui.windows, which lists the open ones",
    "expect_navigation": "the action alone, which waits for its navigation, then expect(ui).to_have_url(url)",
    "wait_for_event expect_console_message expect_websocket": "ui.expect_event(event)",
    "expect_request_finished": "ui.expect_response(url), and the response's body()",
    "console_messages": "ui.console",
    "main_frame frames child_frames": "ui itself, and ui.frame(selector) for an iframe",
    "page owner": "the ui or the locator that this came from",
    "add_script_tag add_style_tag": "ui.js(script), or ui.add_init_script(script)",
    "expose_function expose_binding": "the debug bridge's events, with ui.wait_event(name)",
    "viewport_size": 'ui.js("[innerWidth, innerHeight]")',
    "set_default_navigation_timeout": "navigation_timeout in [ui], or the call's own timeout=",
    "unroute_all": "ui.unroute(url)",
    "request": "an HTTP client such as httpx, with ui.cookies()",
    "new_cdp_session pdf": "ui.cdp(method, params)",
    "highlight": "ui.pause()",
    "video tracing": "the evidence that Tiercel saves when a test fails",
}
INSTEAD = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}


def for_missing(name: str, owner: type, locator: type) -> str:
    """The sentence that ends the error for an attribute that the class lacks."""
    if advice := INSTEAD.get(name) or (hasattr(locator, name) and f"ui.find(selector).{name}"):
        return f"Use {advice}. To run a Playwright suite unedited, use pytest --tiercel-playwright."
    return suggest(name, (one for one in dir(owner) if not one.startswith("_")))
