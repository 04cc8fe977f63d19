"""A Datasette plugin that adds the SQL function feet(centimetres)."""

import sqlite3

from datasette import hookimpl


def feet(centimetres: float) -> str:
    whole, inches = divmod(round(centimetres / 2.54), 12)
    return f"{whole} ft {inches} in"


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    conn.create_function("feet", 1, feet)
