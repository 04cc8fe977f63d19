"""`tiercel hub check`: each kind of broken link is named, and leaves nothing behind."""

import hashlib
import io
import json
import os
import tarfile

import pytest

from tests.hub.hubs import INSTALL, LocalHub, entry, files_of, link, zipped
from tests.limits import WINDOWS, WINE
from tiercel.hub.index import parse_index, this_platform
from tiercel.hub.manifest import read_manifest

LINKS = [
    "download",
    "integrity",
    "unpack",
    "manifest",
    "onInstall",
    "reload",
    "detect",
    "handshake",
    "prompt",
]
SUFFIX = ".cmd" * WINDOWS
HANG = """module.exports = () => {
  const sleep = ["-e", "setTimeout(Date, 6e5)"];
  require("child_process").spawn(process.execPath, sleep, { detached: true, stdio: "ignore" });
  return new Promise(() => setInterval(() => {}, 1000));
};"""


@pytest.fixture
def hub(project):
    project.env |= dict.fromkeys(("HOME", "USERPROFILE"), str(project.outside))
    yield LocalHub(project.root / "dist")
    assert not project.processes()
    assert not list(project.temp.iterdir())
    assert not list(project.outside.iterdir())


def check(project, *options, index="dist/index.json"):
    return project.tiercel("hub", "check", index, "--json", *options)


def script(for_sh, for_cmd=None):
    return (f"@{for_cmd or for_sh}\r\n" if WINDOWS else f"#!/bin/sh\n{for_sh}\n").encode()


def put_on_path(project, name, *lines):
    project.write(f"bin/{name}{SUFFIX}", script(*lines)).chmod(0o755)
    project.env["PATH"] = f"{project.root / 'bin'}{os.pathsep}{project.env['PATH']}"


def assert_breaks(outcome, expected):
    assert outcome.code == 1
    for name, (broken, said) in expected.items():
        verdicts = [outcome.checks[f"{name}:{one}"]["verdict"] for one in LINKS]
        message = outcome.checks[f"{name}:{broken}"]["message"]
        at = LINKS.index(broken)
        assert verdicts[at:] == ["failed"] + ["skipped"] * (len(LINKS) - at - 1), (name, verdicts, message)
        assert "failed" not in verdicts[:at]
        assert said in message, name
    first, (broken, _) = next(iter(expected.items()))
    assert outcome.layers["hub"]["reason"] == f"the first broken link is {first}:{broken}"


def content_hash(files):
    return (
        "sha256-" + hashlib.sha256("".join(name + files[name] for name in sorted(files)).encode()).hexdigest()
    )


def test_sound_extensions_in_each_form(project, hub):
    hub.add("plain")
    files = files_of("nested", script=INSTALL.replace("module.exports", "exports.onInstall"))
    packed = {f"package/{name}": text for name, text in {**files, "node_modules/a.js": "1"}.items()}
    hub.add("nested", packed, integrity=content_hash(files))
    outcome = check(project, "--yes", "--serial", "--junit", "hub.xml")
    assert outcome.code == 0, outcome
    assert list(outcome.checks) == [
        "index",
        *(f"{name}:{one}" for name in ("plain", "nested") for one in LINKS),
    ]
    assert {one["verdict"] for one in outcome.checks.values()} == {"passed"}
    assert "plain:prompt" in (project.root / "hub.xml").read_text()


def test_without_yes_nothing_runs(project, hub):
    hub.add("one", script=f"require('fs').writeFileSync({json.dumps(str(project.outside / 'ran'))}, '')")
    outcome = check(project)
    assert outcome.code == 3
    assert [outcome.checks[f"one:{one}"]["verdict"] for one in LINKS] == ["passed"] * 4 + ["unproven"] * 5
    assert outcome.checks["one:onInstall"]["would_run"] == [
        "onInstall: node install.js",
        "the agent one: one-agent",
    ]
    assert "node install.js" in project.tiercel("hub", "check", "dist").stdout


def test_broken_archives_and_manifests(project, hub):
    hub.add("absent")
    (hub.folder / "absent.zip").unlink()
    hub.add("hash", integrity="sha512-AAAA")
    hub.add("contents", integrity=content_hash({"a": "b"}))
    hub.add("md5", integrity="md5-00")
    hub.add("text", b"<html>Not found</html>")
    hub.add("up", files_of("up") | {"../../../../evil": ""})
    hub.add("backslash", files_of("backslash") | {"..\\evil": ""})
    hub.add("absolute", files_of("absolute") | {str(project.outside / "evil"): ""})
    hub.add("linked", files_of("linked") | {link("out"): str(project.outside), "out/evil": ""})
    hub.add("chained", files_of("chained") | {link("a/up"): "..", link("out"): "a/up/.."})
    hub.add("bomb", files_of("bomb") | {"zeros": bytes(3 << 20)}, integrity=content_hash({}))
    hub.add("windows", files_of("windows") | {entry("lib\\a.js"): ""})
    hub.add("half", displayName="\ud83d")
    hub.add("bare", {"README": ""})
    hub.add("comma", {"aion-extension.json": '{"name": "comma",}'})
    hub.add("aion-own")
    hub.add("other", files_of("another"))
    hub.add("typed", contributes={"acpAdapters": [{"id": "a", "name": "A", "acpArgs": "--acp"}]})
    hub.add("outside", lifecycle={"onInstall": "../install.js"})
    hub.add("curl", lifecycle={"onInstall": {"shell": {"cliCommand": "curl"}}})
    hub.add("scriptless", lifecycle={"onInstall": "absent.js"})
    expected = {
        "absent": ("download", f"no file dist{os.sep}absent.zip"),
        "hash": ("integrity", "the index says sha512-AAAA"),
        "contents": ("integrity", "the archive has sha256-"),
        "md5": ("integrity", "neither"),
        "text": ("unpack", "not a zip file"),
        **dict.fromkeys(("up", "backslash", "absolute", "linked", "chained"), ("unpack", "would escape")),
        "bomb": ("unpack", "limit of 2 MiB"),
        "windows": ("unpack", "has a backslash"),
        "half": ("manifest", "has \\ud83d"),
        "bare": ("manifest", "has no aion-extension.json"),
        "comma": ("manifest", "aion-extension.json: is not valid JSON"),
        "aion-own": ("manifest", "must not begin with"),
        "other": ("manifest", 'the name is "another"'),
        "typed": ("manifest", "acpArgs must be a list"),
        "outside": ("manifest", "outside the extension"),
        "curl": ("manifest", "only bun and bunx"),
        "scriptless": ("onInstall", "not in the archive"),
    }
    if WINE:  # it has no links to follow
        del expected["chained"]
    for name in ("nul", "lib/COM1", "install.js:stream") if WINDOWS else ():
        hub.add(key := f"name{len(name)}", files_of(key) | {name: ""})
        expected[key] = ("unpack", "cannot be a file's name on Windows")
    assert_breaks(check(project, "--max-size", "2"), expected)


def test_broken_hooks_and_agents(project, hub):
    put_on_path(project, "idle-agent", "tiercel acp fake")
    system = "whoami" if WINDOWS else "cat"
    hub.add("throws", script="module.exports = () => { throw new Error('no disk') }")
    hub.add("hangs", script=HANG, lifecycle={"onInstall": {"script": "install.js", "timeout": 700}})
    hub.add("unsettled", script="module.exports = () => new Promise(() => {})")
    hub.add("program", script="console.log('I am no module')")
    hub.add("vandal", script="module.exports = () => require('fs').rmSync('aion-extension.json')")
    hub.add("idle", script="module.exports = () => {}")
    hub.add("system", contributes={"acpAdapters": [{"id": "system", "name": "S", "cliCommand": system}]})
    hub.add("renamed", adapters=["old-name"])
    hub.add("noisy", args=["--fault", "stdout-noise"])
    hub.add("crash", args=["--fault", "crash"])
    expected = {
        "throws": ("onInstall", "no disk"),
        "hangs": ("onInstall", "timed out after 0.7 s"),
        "unsettled": ("onInstall", "never settled"),
        "program": ("onInstall", "exports no function"),
        "vandal": ("reload", "cannot be read"),
        "idle": ("detect", '"idle-agent" of "idle" was not installed'),
        "system": ("detect", "only the system has it"),
        "renamed": ("detect", '"old-name"'),
        "noisy": ("handshake", "[debug]"),
        "crash": ("prompt", "told to crash"),
    }
    assert_breaks(check(project, "--yes"), expected)


def test_the_baseline(project, hub):
    for name in ("one", "two"):
        hub.add(name, lifecycle={}, contributes={}, adapters=[], integrity="sha512-AAAA")
    assert check(project, "--update-baseline").code == 0
    assert (project.root / "tiercel-baseline.txt").read_text().splitlines()[2:] == [
        f"hub: {name}:integrity => The archive's hash is wrong" for name in ("one", "two")
    ]
    hub.add("two", lifecycle={}, contributes={}, adapters=[], integrity="md5-AAAA")
    assert "not the failure that" in check(project).checks["two:integrity"]["message"]
    assert check(project, "--only", "one").code == 0
    hub.add("two", lifecycle={}, contributes={}, adapters=[])
    outcome = check(project)
    assert (outcome.code, outcome.layers["hub"]["first_broken"]) == (1, "two:integrity")
    assert "Stale" in outcome.checks["two:integrity"]["message"]
    with (project.root / "tiercel-baseline.txt").open("a") as file:
        file.write("hub: of-another-hub:prompt\n")
    outcome = check(project, "--update-baseline")
    assert "of-another-hub:prompt, which this index lacks" in outcome.layers["hub"]["notes"][-1]
    assert "of-another-hub" in (project.root / "tiercel-baseline.txt").read_text()
    hub.index.write_text("<html>")
    assert list(check(project, "--update-baseline").checks) == ["index"]
    assert "one:integrity" in (project.root / "tiercel-baseline.txt").read_text()


def test_a_mute_agent_and_one_that_demands_a_login(project, hub):
    for name, flag in (("mute", "--fault=mute"), ("locked", "--login")):
        adapter = {"id": name, "name": name, "defaultCliPath": "tiercel acp fake", "acpArgs": [flag]}
        hub.add(name, lifecycle={}, contributes={"acpAdapters": [adapter]})
    outcome = check(project, "--yes", "--timeout", "1s", "--only", "mute")
    assert_breaks(outcome, {"mute": ("handshake", "did not answer initialize within 1 s")})
    assert outcome.checks["mute:handshake"]["evidence"]
    outcome = check(project, "--yes", "--only", "locked")
    assert (outcome.code, outcome.checks["locked:prompt"]["verdict"]) == (3, "unproven")


def test_a_shell_hook_gets_the_users_bun_and_none_of_their_variables(project, hub):
    for_sh = '[ -z "$MINE" ] && printf \'#!/bin/sh\\nexec tiercel acp fake\' > "$BUN_INSTALL/bin/$3"'
    for_cmd = r'if not defined MINE echo @tiercel acp fake> "%BUN_INSTALL%\bin\%~3.cmd"'
    put_on_path(project, "bun", f'{for_sh} && chmod +x "$BUN_INSTALL/bin/$3"', for_cmd)
    project.env["MINE"] = "1"
    hub.add(
        "one", lifecycle={"onInstall": {"shell": {"cliCommand": "bun", "args": ["add", "-g", "one-agent"]}}}
    )
    assert (outcome := check(project, "--yes")).code == 0, outcome


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ("<html>", 1, "index.json: is not valid JSON"),
        ("[]", 1, "is no index"),
        ('{"schemaVersion": 2, "extensions": {}}', 1, "schemaVersion must be 1, but is 2"),
        (
            '{"schemaVersion": 1, "extensions": {"a": {"name": "a", "version": "1"}}}',
            1,
            'lacks the key "dist"',
        ),
        ('{"schemaVersion": 1, "extensions": {}}', 3, "lists nothing"),
    ],
)
def test_a_bad_index(project, hub, text, code, said):
    hub.index.write_text(text)
    outcome = check(project)
    assert (outcome.code, list(outcome.checks)) == (code, ["index"])
    assert said in outcome.checks["index"]["message"]


def test_an_index_from_the_network_leads_to_no_local_file():
    entry = {"name": "a", "version": "1", "dist": {"tarball": "file:///a.zip"}}
    index = parse_index({"schemaVersion": 1, "extensions": {"a": entry}}, "http://127.0.0.1/index.json")
    assert not index.listings
    assert "not an http or https address" in index.mistakes[0]


def test_the_registry(project, hub):
    program = script("[ $MODE = acp ] && exec tiercel $1 fake", "if %MODE%==acp tiercel %1 fake")
    with tarfile.open(hub.folder / "a.tar.gz", "w:gz") as archive:
        info = tarfile.TarInfo(f"bin/agent{SUFFIX}")
        info.size = len(program)
        archive.addfile(info, io.BytesIO(program))
    (hub.folder / "a.zip").write_bytes(zipped({f"bin/agent{SUFFIX}": program}))
    (hub.folder / "a-1.0").write_bytes(program)
    put_on_path(
        project,
        "npx",
        '[ "$2" = some@1.0.0 ] && exec tiercel acp fake',
        'if "%~2"=="some@1.0.0" tiercel acp fake',
    )

    def binary(archive, **more):
        way = {
            "archive": archive,
            "cmd": f"./bin/agent{SUFFIX}",
            "args": ["acp"],
            "env": {"MODE": "acp"},
            **more,
        }
        return {"binary": {this_platform(): way}}

    ways = {
        "tar": binary("a.tar.gz"),
        "zip": binary("a.zip"),
        "bare": binary("a-1.0", sha256=hashlib.sha256(program).hexdigest()),
        "npx": {"npx": {"package": "some@1.0.0"}},
        "changed": binary("a.zip", sha256="00"),
        "foreign": {"binary": {"plan9-mips": {"archive": "a.zip", "cmd": "a"}}},
    }
    agents = [{"id": id, "name": id, "version": "1.0.0", "distribution": way} for id, way in ways.items()]
    hub.index.write_text(json.dumps({"version": "1.0.0", "agents": agents}))
    outcome = check(project, "--yes")
    assert_breaks(outcome, {"changed": ("integrity", "the registry says 00")})
    assert [outcome.checks[f"{id}:prompt"]["verdict"] for id in ways] == [
        *["passed"] * 4,
        "skipped",
        "unproven",
    ]
    assert "no sha256" in outcome.layers["hub"]["notes"][0]


def test_the_real_files_parse(shared_data):
    """They are only read: their archives and hooks are other people's."""
    counts = {"aionhub-index.json": 4, "registry-qwen-code.agent.json": 1, "registry-opencode.agent.json": 1}
    for name, count in counts.items():
        path = shared_data / "hub" / name
        index = parse_index(json.loads(path.read_bytes()), str(path))
        assert (len(index.listings), index.mistakes) == (count, ())
    manifest, (warning,) = read_manifest(shared_data / "hub/aionext-qwen.aion-extension.json")
    assert manifest.hook("onInstall").shell.args == ("install", "-g", "@qwen-code/qwen-code")
    assert "authRequired" in warning
