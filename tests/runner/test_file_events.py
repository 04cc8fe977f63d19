"""What `--watch` hears from the operating system."""

import threading
from contextlib import closing

from tiercel.runner.watch.events import FileEvents


def test_catching_up_waits_for_a_save_that_is_stuck_behind_older_ones(tmp_path):
    (tmp_path / ".tiercel").mkdir()
    heard, is_listening, is_stuck, goes_on = set(), threading.Event(), threading.Event(), threading.Event()

    def hear(paths, _):
        is_listening.set()
        if "old" in paths:
            is_stuck.set()
            goes_on.wait(30)
        heard.update(paths)

    with closing(FileEvents(tmp_path, hear)) as events:
        assert is_listening.wait(30)
        (tmp_path / "old").touch()
        assert is_stuck.wait(30)
        (tmp_path / "settings.local").touch()
        goes_on.set()
        events.catch_up()
        assert "settings.local" in heard
    assert not [*(tmp_path / ".tiercel").iterdir(), *(path for path in heard if "watch-" in path)]
