"""What all commands have in common."""

import argparse
import re
import shlex

import pytest

from devtools.reference import parsers
from tests.limits import WINDOWS, windows_lacks
from tiercel.commands.main import COMMANDS, build_parser
from tiercel.core.errors import UsageError

PARSERS = {parser.prog: parser for parser in parsers()}
every_command = pytest.mark.parametrize("parser", PARSERS.values(), ids=PARSERS)


@every_command
def test_help_has_an_example_that_parses(parser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.split(r"^examples?:\n", parser.format_help(), flags=re.MULTILINE)[1].partition("\n\n")[0]
    calls = re.findall(
        r"""(?<![\w"'/-])tiercel ((?:"[^"]*"|'[^']*'|[^\n&|>#"')])+)""", examples.replace("\\\n", "")
    )
    assert any(f"tiercel {call}".startswith(parser.prog) for call in calls)
    for call in calls:
        words = shlex.split(call.partition(" -- ")[0])
        assert build_parser(words[:1]).parse_args(words).handler


@every_command
def test_arguments_are_explained_and_named_alike(parser):
    for action in parser._actions:
        assert action.help or isinstance(action, argparse._SubParsersAction), action.dest
        assert not re.search(r"\b(DIR|ACTION|SECONDS|PATH)\b", str(action.metavar)), action.dest
        assert ("-o" in action.option_strings) == ("--output" in action.option_strings)
    options = parser._option_string_actions
    assert "--json" in options or "--junit" not in options
    assert ("--baseline" in options) == ("--update-baseline" in options)


@every_command
def test_an_unknown_option_is_wrong_usage(parser):
    with pytest.raises(UsageError, match=f"^{parser.prog}: "):
        build_parser(list(COMMANDS)).parse_args([*parser.prog.split()[1:], "--no-such-option"])


def test_a_misspelling_gets_the_nearest_name(project):
    for words, nearest in (("rnu", "run"), ("acp chek", "check"), ("run --no-cach", "--no-cache")):
        outcome = project.tiercel(*words.split())
        assert (outcome.code, f'Did you mean "{nearest}"?' in outcome.stderr) == (4, True), outcome


@windows_lacks("locales that limit file names")
def test_a_locale_that_cannot_hold_a_name_is_named(project):
    project.config("[layer.a]\nrun = 'true'")
    outcome = project.tiercel("run", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert (outcome.code, "Set PYTHONUTF8=1" in outcome.stderr) == (3, True), outcome


def test_names_with_spaces_quotes_and_chinese_stay_whole(project):
    folder, layer = 'it\'s "我的" $(touch x)', "端 'to' \"端\""
    folder = "it's 我的 & %OS% (x)^" if WINDOWS else folder
    project.write(
        f"{folder}/测 试/test_名 'a'.py",
        """
        import pytest
        @pytest.mark.parametrize("name", ['a "b" <c>', "it's & 汉", "../x"])
        def test_名(name, services):
            assert services["web"].http.get("/").is_success and name == "../x"
        """,
    )
    project.write(
        f"{folder}/tiercel.toml",
        f"""
        [service.web]
        run = "{{python}} -m http.server {{port}} --bind 127.0.0.1 --directory {{root}}"
        [layer."{layer.replace('"', chr(92) + '"')}"]
        pytest = "测 试"
        """,
    )
    first = project.tiercel("run", layer, "--json", "--junit", project.outside / "a 'b'.xml", cwd=folder)
    again = project.tiercel("run", "--failed", "--json", cwd=folder)
    assert [check["verdict"] for check in first.checks.values()] == ["failed", "failed", "passed"], first
    assert list(again.checks) == list(first.checks)[:2]
    assert list(first.layers) == [layer]
    assert project.tiercel("report", cwd=folder).code == 0
    assert project.tiercel("history", "import", project.outside / "a 'b'.xml", cwd=folder).code == 0
    assert not list(project.root.rglob("x"))
