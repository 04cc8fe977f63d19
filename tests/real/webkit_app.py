"""The smallest WebKitGTK app that allows automation. It shows the URL that it is given."""

import sys
from ctypes import CDLL, CFUNCTYPE, c_void_p

gtk, webkit = CDLL("libgtk-3.so.0"), CDLL("libwebkit2gtk-4.1.so.0")


def call(library, name, *arguments):
    (function := getattr(library, name)).restype = c_void_p
    return c_void_p(function(*arguments))


@CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
def started(context, session, _):
    call(
        webkit,
        "webkit_automation_session_set_application_info",
        c_void_p(session),
        call(webkit, "webkit_application_info_new"),
    )


call(gtk, "gtk_init", None, None)
context = call(webkit, "webkit_web_context_new_ephemeral")
call(webkit, "webkit_web_context_set_automation_allowed", context, 1)
call(gtk, "g_signal_connect_data", context, b"automation-started", started, None, None, 0)
kind = call(webkit, "webkit_web_view_get_type")
view = call(gtk, "g_object_new", kind, b"web-context", context, b"is-controlled-by-automation", 1, None)
window = call(gtk, "gtk_window_new", 0)
call(gtk, "gtk_window_set_default_size", window, 800, 600)
call(gtk, "gtk_container_add", window, view)
call(webkit, "webkit_web_view_load_uri", view, sys.argv[1].encode())
call(gtk, "gtk_widget_show_all", window)
call(gtk, "gtk_main")
