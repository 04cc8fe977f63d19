import io
import os
import sys
import tarfile

import pytest

from tiercel.core.errors import Unproven
from tiercel.hosts.transfer import receive
from tiercel.process.supervised import Process, Stream


def test_outputs_are_replaced_together_or_not_at_all(tmp_path):
    there, here = tmp_path / "there", tmp_path / "here"
    for folder, text in ((there, "new"), (here, "old")):
        folder.mkdir()
        (folder / "a").write_text(text)
        (folder / "b").write_text(text * 40_000)
    os.link(there / "a", there / "linked")

    def copy(*names, most=None):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            for name in names:
                archive.add(there / name, name)
        (there / "tar").write_bytes(packed.getvalue()[:most])
        argv = [sys.executable, "-c", "import sys; sys.stdout.buffer.write(open('tar', 'rb').read())"]
        session = Process(argv, cwd=there, env=os.environ, stdin=Stream.PIPE, stderr=Stream.PIPE)
        return receive(session, lambda name: here / name)

    with pytest.raises(Unproven, match="Copying files over ssh failed"):
        copy("a", "b", most=100_000)
    assert {path.name: path.read_text()[:3] for path in here.iterdir()} == {"a": "old", "b": "old"}
    assert copy("a", "b", "linked") == ["a", "b", "linked"]
    assert {path.read_text()[:3] for path in here.iterdir()} == {"new"}
