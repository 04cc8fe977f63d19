import subprocess

import pytest

from tests.conftest import Project
from tests.limits import needs_program, skip_if
from tests.results.reading import counts, messages, parse, verdicts

SUMMARY = "test result: ok. {} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s"
STORE = r"""
/// ```
/// assert!(true);
/// ```
pub fn f() {}
mod store {
    #[test] fn crud() { println!("test fake ... ok"); }
    #[test] fn fails() {
        if !std::env::args().any(|word| word == "--nocapture") {
            println!("     Running tests/x.rs (target/debug/deps/x-0123456789abcdef)");
        }
        println!("running 1 test");
        println!("test fake ... FAILED\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured");
        panic!("boom")
    }
    #[test] #[ignore = "slow"] fn ignored() {}
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] fn unfinished_line() { print!("no newline") }
}
#[test] fn shared() {}
"""
OTHER = """
#[test] fn shared() {}
#[test] fn stops() {
    match std::env::var("STOP").as_deref() {
        Ok("abort") => std::process::abort(),
        Ok("exit") => std::process::exit(0),
        _ => {}
    }
}
"""
EXPECTED = {
    "app::shared": "passed",
    "stops": "passed",
    "store::shared": "passed",
    "store::crud": "passed",
    "store::fails": "failed",
    "store::ignored": "skipped",
    "store::panics": "passed",
    "store::unfinished_line": "passed",
}


@pytest.fixture(scope="module")
def cargo(tmp_path_factory):
    skip_if(needs_program("cargo"))
    project = Project(tmp_path_factory.mktemp("cargo"))
    project.write("Cargo.toml", '[workspace]\nmembers = ["app", "store"]\nresolver = "2"')
    for name, source in (("store", STORE), ("app", OTHER)):
        project.write(
            f"{name}/Cargo.toml", f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"'
        )
        project.write(f"{name}/src/lib.rs", source)

    project.write("app/tests/own.rs", 'fn main() { if std::env::var("OWN").is_ok() { panic!("own check") } }')
    with (project.root / "app/Cargo.toml").open("a") as manifest:
        manifest.write('\n[[test]]\nname = "own"\nharness = false')

    def run(arguments, **env):
        argv = ["cargo", "test", "--no-fail-fast", *arguments.split()]
        with project.start(*argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            return parse("libtest", process.stdout.read())

    return run


def test_a_workspace_with_doctests(cargo):
    reading = cargo("")
    found = {name.removeprefix("store/"): verdict for name, verdict in verdicts(reading).items()}
    assert found == EXPECTED | {"src/lib.rs - f (line 2)": "passed"}  # newer cargos name the crate's folder
    assert not reading.problem
    assert messages(reading)["store::ignored"] == "slow"
    assert "test fake ... FAILED" in messages(reading)["store::fails"]


@pytest.mark.parametrize(
    "arguments",
    [
        "-v",
        "-- --test-threads=1",
        "-- --nocapture --test-threads=1",
        "--color=always -- --color=always --show-output",
    ],
)
def test_options_do_not_change_the_result(cargo, arguments):
    reading = cargo(f"--lib {arguments}")
    assert (verdicts(reading), reading.problem) == (EXPECTED, "")
    assert "boom" in messages(reading)["store::fails"]


def test_quiet_output_keeps_the_counts_and_the_failures(cargo):
    reading = cargo("--lib -q")
    assert (counts(reading), reading.problem) == ({"passed": 6, "failed": 1, "skipped": 1}, "")
    assert "boom" in messages(reading)["store::fails"]


@pytest.mark.parametrize("how", ["abort", "exit"])
def test_a_binary_that_stops_midway(cargo, how):
    reading = cargo("--lib -- --test-threads=1", STOP=how)
    assert reading.problem == 'the test binary "app" began 2 tests and gave no summary'
    assert verdicts(reading) == EXPECTED | {"stops": "unproven"}


@pytest.mark.parametrize("quiet", ["", "-q"])
def test_a_target_with_its_own_harness_is_a_check_if_it_fails(cargo, quiet):
    reading = cargo(f"--tests {quiet}", OWN="1")
    assert (counts(reading)["failed"], reading.problem) == (2, "")
    assert "own check" in messages(reading)["cargo test -p app --test own"]


def test_a_filter_that_matches_nothing(cargo):
    reading = cargo("--lib nothing")
    assert (reading.found, reading.checks, reading.problem) == (True, [], "")


def test_a_compile_error_is_no_result():
    assert not parse("libtest", "error[E0425]: cannot find value `x`\nerror: could not compile `c`\n").found


@pytest.mark.parametrize("lines", ["", "test a ... ok\n", "test a ... ok\ntest b ... FAILED\n"])
def test_a_summary_that_disagrees(lines):
    assert "disagrees" in parse("libtest", f"running 2 tests\n{lines}\n{SUMMARY.format(2)}\n").problem


@pytest.mark.parametrize(
    "lines",
    [
        "test a ... ok\r\ntest b ... ok <0.1s>\r\n",
        "test a ... oklog line\n\nmore outputtest b ... ok\n",
        "test tests/ui/x.rs ... ok\ntest a ... ok\ntest b ... ok\n",
        f"\nrunning 1 test\ntest b ... ok\n\n{SUMMARY.format(1)}\n\ntest a ... ok\ntest b ... ok\n",
        "test a has been running for over 60 seconds\ntest b   ... ok\ntest a   ... ok\n",
    ],
)
def test_output_that_is_not_captured(lines):
    reading = parse("libtest", f"running 2 tests\n{lines}\n{SUMMARY.format(2)}\n")
    assert (verdicts(reading), reading.problem) == ({"a": "passed", "b": "passed"}, "")


def test_a_list_of_failures_that_fills_whole_blocks():
    names = [f"{'module::' * 30}t{number}" for number in range(4000)]
    lines = ["running 4000 tests", *(f"test {name} ... FAILED" for name in names), "failures:"]
    lines += [
        *(f"    {name}" for name in names),
        "test result: FAILED. 0 passed; 4000 failed; 0 ignored; 0 measured",
    ]
    reading = parse("libtest", "\n".join(lines).encode())
    assert (counts(reading), reading.problem) == ({"failed": 4000}, "")


def test_a_printed_summary_cannot_hide_the_real_one():
    real = "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out"
    assert parse("libtest", f"running 1 test\ntest a ... \n{SUMMARY.format(1)}\nFAILED\n{real}\n").problem
