"""An audit drops a baseline entry only if it shows that the test has gone, or has been fixed."""

import pytest

WEAK = 'def test_weak(services): assert services["web"].http.get("/").status_code == 200\n'


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        ("import no_such_module", True),
        (f"import pytest\n@pytest.mark.skip\n{WEAK}", True),
        ("def test_first(): import os; os._exit(1)\n" + WEAK, True),
        ("", False),
    ],
    ids=["does not load", "skipped", "crash", "deleted"],
)
def test_an_entry_goes_only_with_evidence(project, later, is_kept):
    project.config("""
        service.web.run = "{python} -m http.server {port} --bind 127.0.0.1"
        layer.e2e = { pytest = ". --continue-on-collection-errors", services = ["web"] }
    """)
    project.write("test_a.py", WEAK)
    project.write("test_b.py", later)
    entry = "audit e2e against service.web: test_b.py::test_weak"
    baseline = project.write("tiercel-baseline.txt", f"format 1\n{entry}\n")
    project.tiercel("audit", "--update-baseline")
    assert (entry in baseline.read_text(), "test_a.py::test_weak" in baseline.read_text()) == (is_kept, True)
