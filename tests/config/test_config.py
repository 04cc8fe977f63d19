import json
import tomllib

import jsonschema_rs
import pytest

from tiercel.config import load
from tiercel.config.schema import schema_text
from tiercel.core.errors import UsageError

LAYER = "[layer.build]\nrun = 'true'\n"
SERVICE = "[service.web]\nrun = 'true'\n"
SOUND = """\
# 说明
[layer.unit]
run = '''
cargo test
'''
timeout = "1h30m"

[service.web]
run = ["server", "{port}"]
ready = { http = "/health" }
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            LAYER + "[layer.e2e]\nrun='x'\nneeds=['biuld']",
            'needs "biuld", which is not a layer. Did you mean "build"?',
        ),
        (LAYER + "neds = []", '[layer.build] has the unknown key "neds". Did you mean "needs"?'),
        ("[layers.a]", '[layers] is not a table that Tiercel knows. Did you mean "layer"?'),
        ("root = 'x'", "[root] is not a table"),
        ("[layer]\nrun = 'x'", '[layer] run must be a table, but is the text "x"'),
        ("[[layer]]\nrun = 'x'", "layer must be a table, but is a list"),
        (LAYER + "needs = 'unit'", '[layer.build] needs must be a list, but is the text "unit"'),
        (LAYER + "env = { A = 1 }", "[layer.build.env] A must be text in quotes, but is 1"),
        (LAYER + "results = 'junti'", '[layer.build] results cannot be "junti". Did you mean "junit"?'),
        (LAYER + "timeout = '10 minutes'", '[layer.build] timeout: "10 minutes" is not a duration'),
        (LAYER + "timeout = -1", '[layer.build] timeout: "-1.0" is not a duration'),
        (LAYER + "timeout = nan", "is not a duration"),
        (LAYER + "cwd = 'wbe'", '[layer.build] cwd "wbe" is not a folder. Did you mean "web"?'),
        ("[layer.a]\npytest = 'wbe'", '[layer.a] pytest "wbe" does not exist. Did you mean "web"?'),
        (LAYER + "needs = ['build']", "[layer.build] is in a cycle: build needs build"),
        (
            LAYER + "needs=['b']\n[layer.b]\nrun='x'\nneeds=['c']\n[layer.c]\nrun='x'\nneeds=['build']",
            "b needs c",
        ),
        (LAYER + "services = ['wbe']\n" + SERVICE, 'uses "wbe", which is not a service. Did you mean "web"?'),
        (LAYER + "requires = ['live']", 'requires "live", which is not a gate. None is defined.'),
        (LAYER + "[profile.p]\nlayers = ['biuld']", '[profile.p] lists "biuld"'),
        (LAYER + "[profile.p]\nlayers = []", "[profile.p] layers must not be empty"),
        (LAYER + "pytest = '.'", "not both"),
        ("[layer.a]", '[layer.a] needs either "run" or "pytest".'),
        ("[layer.a]\nrun = ' '", "must not be empty"),
        ("[layer.a]\nrun = []", "must not be empty"),
        ("[layer.a]\nrun = 'x {results}'", "but not their format"),
        (LAYER + "inputs = []", "has empty inputs"),
        (LAYER + "inputs = ['src\\a']", 'Write it with "/"'),
        (LAYER + "outputs = ['.']", "the whole project"),
        ("[service.web]", '[service.web] needs "run", or the "url"'),
        (
            SERVICE + "ready = { htp = '/' }",
            '[service.web.ready] has the unknown key "htp". Did you mean "http"?',
        ),
        (SERVICE + "ready = { log = '(' }", "[service.web.ready] log is not a regular expression"),
        (SERVICE + "port = 70000", "port must be at most 65535"),
        (SERVICE + "files = { '../x' = '' }", "outside the private HOME"),
        (SERVICE + "env.A = '{db.url}'\n[service.db]\nrun = 'x {web.port}'", "is in a cycle"),
        ('[layer.""]\nrun = "true"', "needs a printable name"),
        ("[layer.a]\nrun = ['{args}']", "must begin with a program"),
        (SERVICE + 'files = { "a\\u0000" = "" }', "which no command, variable or file name can hold"),
        (SERVICE + "url = 'https://localhost:{web.port}'", "Only {port} and {tmp} are allowed there"),
        (SERVICE + 'ready.http = "a\\nb"', 'Write one such as "/health"'),
        ("[gate.live]", "would always be open"),
        ("[layer.a]\nrun = “x”", "line 2, column 7). That line has curly quotes"),
        ('[layer.a]\nrun = "C:\\tools"\ncwd = "C:\\Users"', "use 'single quotes'"),
        pytest.param("a = " + "[" * 5000, "the limit of 200 levels", id="deep"),
        pytest.param("#" * 2_000_000, "larger than the limit of 1 MiB", id="large"),
        (SOUND.encode("utf-16-le"), "Save it as UTF-8"),
        (SOUND.encode("utf-16")[:-1], "its UTF-16 is cut off"),
        (SOUND.encode("gbk"), "line 1 is not UTF-8"),
    ],
)
def test_a_mistake_names_its_place_and_its_fix(project, text, message):
    project.write("web/file")
    project.config(text)
    with pytest.raises(UsageError) as error:
        load(project.root)
    assert "tiercel.toml: " in str(error.value)
    assert message in str(error.value)


def test_a_mistake_or_no_config_exits_4(project):
    assert (project.tiercel("run").code, "tiercel init" in project.tiercel("verify").stderr) == (4, True)
    project.config(LAYER + "neds = []")
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, outcome.json["verdict"]) == (4, "unproven")
    assert outcome.stderr == 'tiercel.toml: [layer.build] has the unknown key "neds". Did you mean "needs"?\n'


def test_a_file_saved_on_windows_reads_the_same(project):
    project.config(SOUND)
    clean = load(project.root)
    project.config(SOUND.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load(project.root) == clean


def test_a_folder_that_a_layer_builds_need_not_exist_yet(project):
    project.config(LAYER + "outputs = ['dist/**']\n" + SERVICE + "cwd = 'dist/site'")
    assert load(project.root).services["web"].cwd == "dist/site"


def test_the_schema_accepts_a_sound_config_and_refuses_a_misspelt_one():
    validator = jsonschema_rs.validator_for(json.loads(schema_text()))
    assert validator.is_valid(tomllib.loads(SOUND))
    for wrong in ("[layre.a]", LAYER + "neds = []", LAYER + "results = 'x'"):
        assert not validator.is_valid(tomllib.loads(wrong))


def test_the_schema_describes_every_key(project):
    tables = project.tiercel("schema").json["$defs"]
    bare = [
        f"{name}.{key}"
        for name, table in tables.items()
        for key, value in table.get("properties", {}).items()
        if not value.get("description")
    ]
    assert (bare, "Layer" in tables) == ([], True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a." * 400_000 + "a = 1", "the limit of 200 levels"),
        ("x = { " + '"a" . ' * 100_000 + "a = 1 }", "the limit of 200 levels"),
        ("a = " + "{a = " * 300 + "1" + "}" * 300, "the limit of 200 levels"),
        ("".join(f"[layer.l{number}]\nrun = 'true'\n" for number in range(1001)), "the limit is 1000"),
        ("".join(f"[service.s{number}]\nrun = 'true'\n" for number in range(101)), "the limit is 100"),
    ],
    ids=["key", "inline key", "tables", "layers", "services"],
)
def test_a_config_past_a_limit_is_refused_in_little_memory(project, text, message):
    project.config(text)
    outcome = project.tiercel("run", memory_mb=200, timeout=30)
    assert (outcome.code, message in outcome.stderr) == (4, True), outcome


def test_gates_that_all_need_each_other_do_not_take_exponential_time(project):
    gates = [f"[gate.g{n}]\nenv.A = '1'\nneeds = {[f'g{m}' for m in range(n)]}\n" for n in range(100)]
    project.config("".join(gates) + "[layer.a]\nrun = 'exit 0'\nrequires = ['g99']")
    assert project.tiercel("run", env={"A": "1"}).code == 0
