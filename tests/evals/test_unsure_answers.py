"""An unsure answer proves nothing, however the test reads it."""

from tests.evals.test_judge_fixture import SCRIPTED

UNPROVEN = [
    "assert not answer",
    "assert answer != 'yes'",
    "assert answer == 'No'",
    "assert answer != True",
    "assert answer is not True",
    "assert answer not in {'yes'}",
    "assert answer.answer != 'yes'",
    "assert answer.verdict != 'passed'",
    "assert answer.verdict == 'failed'",
    "assert 'rude' not in answer.reason",
    "if answer: pytest.fail('rude')",
    "eventually(lambda: answer, timeout=0.01)",
]
PASSED = [
    "assert answer == 'unsure' and not answer",
    "assert answer.answer == 'unsure'",
    "assert not journey.soft(answer, 'It is kind.')",
    "assert answer == 'unsure'\n"
    "    with judge.level('tone', advisory=True): assert judge.grade('', 'Rude.') is not True",
    "assert answer == 'unsure'; mock_llm.reply('{\"answer\": \"no\"}'); texts = iter(['', 'Hi'])\n"
    "    eventually(lambda: judge.grade(next(texts), 'It is rude.') == 'no')",
]
FAILED = ["assert answer == 'unsure'; assert False"]


def test_it_is_unproven_unless_the_test_asks_whether_the_judge_was_unsure(project):
    project.config(SCRIPTED)
    tests = (
        f"def test_{number}(judge, journey, mock_llm):\n"
        f"    answer = judge.grade('', 'It is rude.')\n    {body}\n"
        for number, body in enumerate([*UNPROVEN, *PASSED, *FAILED])
    )
    project.write("test_a.py", "import pytest\nfrom tiercel import eventually\n" + "".join(tests))
    run = project.tiercel("run", "--json")
    verdicts = [check["verdict"] for id, check in run.checks.items() if id.count("::") == 1]
    assert verdicts == ["unproven"] * len(UNPROVEN) + ["passed"] * len(PASSED) + ["failed"] * len(FAILED), run
