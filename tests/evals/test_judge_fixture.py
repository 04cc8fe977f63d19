"""The judge as users meet it: in a test, through `tiercel visual ask`, and in `tiercel evals`."""

import json
import shutil

import pytest

from tiercel.core.errors import UsageError
from tiercel.evals.reviews import Reviews

SCRIPTED = """
    [layer.e]
    pytest = "."
    [judge]
    url = "{mock_llm.url}"
    model = "m"
    protocol = "anthropic-messages"
"""


def configure(project, ollama, png):
    project.config(f'[layer.e]\npytest = "."\ninputs = ["**"]\n[judge]\nurl = "{ollama.url}"\nmodel = "eyes"')
    project.write("page.png", png)


def test_what_blocks_and_what_only_warns(project, png):
    project.config(SCRIPTED)
    project.write("page.png", png)
    project.write(
        "test_a.py",
        """
        import pathlib, pytest
        from tiercel.plugin.fixtures.judge_fixture import JudgeWarning
        from tiercel.plugin.project import record

        @pytest.fixture
        def says(mock_llm):
            return lambda word: mock_llm.reply('{"answer": "%s", "reason": "So it seems."}' % word)

        def test_yes(judge, says):
            says("yes")
            with pytest.warns(JudgeWarning, match="counting"):
                assert judge.sees("page.png", "Are there two boxes?")

        def test_no(judge, says):
            says("no")
            assert judge.sees("page.png", "Is there a cat?")

        def test_unsure(judge, says):
            says("unsure")
            assert judge.grade("Hm.", "It is kind."), "with a message"

        def test_no_answer_cannot_be_negated(judge, says):
            says("perhaps")
            assert not judge.sees("page.png", "Is there an error?")

        @pytest.mark.filterwarnings("error")
        def test_advice(judge, says, request):
            for word in ("no", "perhaps"):
                says(word)
                png = pathlib.Path("page.png").read_bytes()
                record(request.node).add_check(judge.looks_like(png, f"3 {word} cats?"))
            assert judge.looks_like(b"not a picture", "A cat?").verdict == "unproven"
            says("perhaps")
            assert judge.choose("a cat", ["a dog"]) is None

        @pytest.mark.trials(4, passes=3)
        def test_task(judge, says, mock_llm, shared):
            shared["n"] = n = shared.get("n", 0) + 1
            with judge.level("tools"):
                assert n > 2, "it called delete"
            with judge.level("trajectory"):
                says("no" if n == 1 else "yes")
                assert judge.grade([{"role": "user", "content": "Hi"}], "It is direct.")
            assert len(mock_llm.requests) == 1
        """,
    )
    outcome = project.tiercel("run", "--json")
    checks = {id.removeprefix("test_a.py::"): check for id, check in outcome.checks.items()}
    assert {id: (check["verdict"], check["advisory"]) for id, check in checks.items()} == {
        "test_yes": ("passed", False),
        "test_no": ("failed", False),
        "test_unsure": ("unproven", False),
        "test_unsure::unsure of It is kind.": ("unproven", True),
        "test_no_answer_cannot_be_negated": ("unproven", False),
        "test_advice": ("passed", False),
        "test_advice::looks like 3 no cats?": ("failed", True),
        "test_advice::looks like 3 perhaps cats?": ("unproven", True),
        "test_task": ("passed", False),
        "test_task::tools": ("failed", False),
        "test_task::trajectory": ("passed", False),
    }, outcome
    assert "Is there a cat? The judge says no: So it seems." in checks["test_no"]["message"]
    assert any(path.endswith("judged.png") for path in checks["test_no"]["evidence"])
    assert "it called delete" in checks["test_task::tools"]["message"]
    rates = [checks[f"test_task{level}"]["trials"]["rate"] for level in ("", "::tools", "::trajectory")]
    assert rates == [1, 0.5, 0.75]


def test_visual_ask(project, ollama, png):
    project.write("page.png", png)
    assert "Add a [judge] table" in project.tiercel("visual", "ask", "page.png", "A box?").stdout
    configure(project, ollama, png)
    for word, answer, code in (
        ("yes", "yes", 0),
        ("no", "no", 1),
        ("unsure", "unsure", 3),
        ("?", "unsure", 3),
    ):
        ollama.say(json.dumps({"answer": word}))
        outcome = project.tiercel("visual", "ask", "page.png", "A box?", "--json")
        assert (outcome.code, outcome.checks["ask"]["answer"]) == (code, answer)
    wrong = project.tiercel("visual", "ask", "tiercel.toml", "A box?")
    assert (wrong.code, "tiercel.toml: is not an image" in wrong.stderr) == (4, True)


def test_a_persons_verdicts_are_used_and_show_how_often_the_judge_agrees(project, ollama, png):
    configure(project, ollama, png)
    project.write(
        "test_a.py",
        """
        def test_text(judge):
            assert judge.grade("Sure, dear.", "It is kind.")

        def test_picture(judge):
            assert judge.sees("page.png", "Is there a cat?") == "no"
        """,
    )
    ollama.say('{"answer": "unsure"}')
    assert "changed" not in project.tiercel("run").text
    pending = project.root / ".tiercel/review.jsonl"
    pending.write_text(pending.read_text().replace("null", '"Pass"', 1))
    listed = project.tiercel("evals", "review").stdout
    assert "1 case to review, 1 decided" in listed
    assert project.tiercel("evals", "review", listed.split()[0], "no").code == 0
    assert pending.read_text() == ""
    shutil.rmtree(project.root / ".tiercel")
    assert project.tiercel("run").code == 0
    assert len(ollama.chats) == 2

    ollama.say('{"answer": "yes"}')
    agreement = project.tiercel("evals", "agreement")
    assert agreement.code == 1
    assert "agrees with 1 of 2 verdicts" in agreement.stdout
    assert "Wrongly yes: 1" in agreement.stdout
    assert project.tiercel("evals", "agreement", "--at-least", "0.5").code == 0


def test_a_layer_that_asked_a_real_model_is_not_cached(project, ollama, png):
    configure(project, ollama, png)
    project.write("test_a.py", "def test_a(judge):\n    assert judge.grade('Hi', 'It greets.')")
    assert project.tiercel("run").code == 0
    ollama.say('{"answer": "no"}')
    assert project.tiercel("run").code == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"question": "q", "text": "t", "verdict": "maybe"}', 'verdict cannot be "maybe"'),
        ('{"question": "q", "text": "t", "verdcit": "no"}', 'Did you mean "verdict"'),
        ('{"question": "q", "text": "t", "verdict": "no"}', "the other verdict"),
        ('{"question": "q", "image": "../a.png"}', "no folder"),
        ('{"format": 2}', "newer Tiercel"),
    ],
)
def test_a_mistake_in_the_verdicts_names_its_line(tmp_path, line, cause):
    (tmp_path / "tiercel-verdicts.jsonl").write_text(
        f'{{"question": "q", "text": "t", "verdict": true}}\n{line}'
    )
    with pytest.raises(UsageError, match=f"line 2: .*{cause}"):
        Reviews(tmp_path).all()
