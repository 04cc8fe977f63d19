import sqlite3
from contextlib import closing

import pytest
from build import build
from plugins.units import feet


@pytest.mark.parametrize(
    ("centimetres", "text"), [(56, "1 ft 10 in"), (91, "3 ft 0 in"), (212, "6 ft 11 in")]
)
def test_feet(centimetres, text):
    assert feet(centimetres) == text


def test_a_second_build_replaces_the_first(tmp_path):
    source, target = tmp_path / "birds.csv", tmp_path / "birds.db"
    for name in ("Hobby", "Merlin"):
        source.write_text(f"name,family,wingspan_cm\n{name},Falconidae,56\n")
        build(source, target)
    with closing(sqlite3.connect(target)) as database:
        assert database.execute("SELECT name FROM birds").fetchall() == [("Merlin",)]
