"""Builds the database that the site serves: build.py SOURCE.csv TARGET.db"""

import csv
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def build(source: Path, target: Path) -> None:
    with source.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["name"], row["family"], int(row["wingspan_cm"])) for row in csv.DictReader(file)]
    target.parent.mkdir(exist_ok=True)
    target.unlink(missing_ok=True)
    with closing(sqlite3.connect(target)) as database, database:
        database.execute("CREATE TABLE birds (name TEXT PRIMARY KEY, family TEXT, wingspan_cm INTEGER)")
        database.executemany("INSERT INTO birds VALUES (?, ?, ?)", rows)


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
