import pytest

TESTS = """
    import unittest, pytest

    STEPS = {"pass": lambda: None, "skip": lambda: pytest.skip("not here"), "fail": lambda: 1 / 0}
    MIXES = ["skip pass", "pass skip", "skip fail pass", "skip skip"]

    @pytest.mark.parametrize("mix", MIXES)
    def test_fixture(subtests, mix):
        for step in mix.split():
            with subtests.test(step):
                STEPS[step]()

    class TestCase(unittest.TestCase):
        def take(self, mix):
            for step in mix.split():
                with self.subTest(step):
                    self.skipTest("not here") if step == "skip" else STEPS[step]()
        def test_0(self): self.take(MIXES[0])
        def test_1(self): self.take(MIXES[1])
        def test_2(self): self.take(MIXES[2])
        def test_3(self): self.take(MIXES[3])

    @pytest.mark.depends("test_fixture[skip pass]")
    def test_after(): pass
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_test_is_skipped_only_if_all_its_subtests_are(project, workers):
    project.config("[layer.e2e]\npytest = '.'")
    project.write("test_a.py", TESTS)
    checks = list(project.tiercel("run", "e2e", "--json", "--", "-n", workers).checks.values())
    by_id = {check["id"]: check["verdict"] for check in checks}
    expected = ["passed", "passed", "failed", "skipped"]
    mixes = ["skip pass", "pass skip", "skip fail pass", "skip skip"]
    assert [by_id[f"test_a.py::test_fixture[{mix}]"] for mix in mixes] == expected
    assert [by_id[f"test_a.py::TestCase::test_{number}"] for number in range(4)] == expected
    assert by_id["test_a.py::test_after"] == "passed"
    failures = [check["message"].partition("\n")[0] for check in checks if check["verdict"] == "failed"]
    assert [one.endswith(" [fail])") for one in failures] == [True, True], failures
    skips = {check["message"] for check in checks if check["verdict"] == "skipped"}
    assert skips == {"every subtest was skipped: not here"}
