"""Users' notes, in SQLite."""

import hashlib
import os
import secrets
import sqlite3
import threading

SCHEMA = """
create table if not exists users (name text primary key, salt blob, hash blob);
create table if not exists sessions (token text primary key, user text not null);
create table if not exists notes (id integer primary key autoincrement, user text, text text);
"""


def _hash(password, salt):
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)


class Store:
    def __init__(self, path):
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.executescript(SCHEMA)
        self._lock = threading.Lock()

    def _run(self, sql, *values):
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def sign_in(self, user, password):
        """A session's token, or None. The first password given for a name becomes its password."""
        salt = os.urandom(16)
        self._run("insert or ignore into users values (?, ?, ?)", user, salt, _hash(password, salt))
        [(salt, known)] = self._run("select salt, hash from users where name = ?", user)
        return self.open_session(user) if secrets.compare_digest(known, _hash(password, salt)) else None

    def open_session(self, user):
        token = secrets.token_hex(16)
        self._run("insert into sessions values (?, ?)", token, user)
        return token

    def user_of(self, token):
        return next((user for (user,) in self._run("select user from sessions where token = ?", token)), None)

    def notes(self, user):
        rows = self._run("select id, text from notes where user = ? order by id", user)
        return [{"id": id, "text": text} for id, text in rows]

    def add(self, user, text):
        [(id,)] = self._run("insert into notes (user, text) values (?, ?) returning id", user, _clean(text))
        return id

    def rename(self, user, id, text):
        sql = "update notes set text = ? where user = ? and id = ? returning id"
        return bool(self._run(sql, _clean(text), user, id))

    def delete(self, user, id):
        return bool(self._run("delete from notes where user = ? and id = ? returning id", user, id))


def _clean(text):
    if not text.strip():
        raise ValueError("A note needs some text.")
    return text.strip()
