"""When `eventually` takes None for a pass. It needs only pytest, so that it can run on every Python."""

import logging
import subprocess
import sys
import unittest
from functools import partial, wraps
from importlib import import_module
from pathlib import Path
from types import FunctionType, SimpleNamespace

import pytest

from tiercel.core.always_true import NoCheck, is_dropped
from tiercel.core.asserting import only_asserts

CONDITIONS = """
def helper(number=1):
    assert number == 1
def answer():
    assert state
    return state.done
def idle(): pass
def decorated(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
class Page:
    def shows(self): assert state
    def is_fine(self): self.shows()
    def __call__(self): self.shows()
    def check(self): return state.done
    @staticmethod
    def fixed(): helper()
page, case, path = Page(), unittest.TestCase(), Path()

def yes_assert(): assert state.code == 1, "why"
def yes_empty_tuple(): assert state.pending == ()
def yes_then_more():
    assert 0 < state.code < 2 and state.done
    print("fine")
def yes_raise():
    if not state.done: raise RuntimeError
def yes_early_return():
    if state.done: return
    pytest.fail("no")
def yes_helper(): helper(1 if state.done else len([one for one in state.all]))
def yes_in_a_loop():
    for one in state.all: helper(number=one)
def yes_poke_first():
    client.get("/refresh")
    with lock, open(path): assert state
def yes_page(): Page().shows()
def yes_static(): page.fixed()
def yes_expect(): expect(ui.find("p")).not_to_have_text("a", timeout=1)
def yes_unittest(): case.assertEqual(state.code, 1)
def yes_raises():
    with pytest.raises(KeyError): state.all["a"]
def yes_status(): get("/").raise_for_status()
def yes_checked_run(): subprocess.run(["true"], check=True)
def yes_fluent(): assert_that(state.code).is_equal_to(1)
def yes_argument(check=helper): check()
yes_lambda = lambda: helper()
yes_lambda_expect = lambda: expect(ui).to_have_title("a")
yes_partial = partial(partial(helper), 1)
yes_library_partial = partial(case.assertEqual, 1, 1)
yes_method = page.is_fine
yes_object = page
yes_decorated = decorated(helper)

def no_comparison(): state.code == 404
def no_nothing(): pass
def no_call(): path.exists()
def no_library_call():
    logging.log(1, "looking")
    path.stat()
def no_after_status():
    response.raise_for_status()
    response.json()["state"] in ("done", "idle")
def no_after_assert():
    assert state
    state.all["done"]
def no_in_a_block():
    with open(path) as file:
        helper()
        state.done
def no_get():
    response.raise_for_status()
    response.json().get("done")
def no_question():
    helper()
    ui.find("p").is_visible()
def no_answer(): answer()
def no_answer_after_a_check():
    helper()
    page.check()
def no_idle(): idle()
def no_uncalled(): helper
def no_uncalled_expect(): expect(ui).to_have_title
def no_unchecked_run(): subprocess.run(["true"], check=False)
def no_look_up():
    assert state
    return state.all.get("a")
def no_either(): return state.all.get("a") or helper()
def no_reraise():
    try: path.stat()
    except OSError: raise
async def later(): assert state
def no_never_awaited(): later()
def no_recursion(): no_recursion()
def no_empty_tuple(): state.pending == ()
no_lambda = lambda: state.all.get("a")
no_builtin = {}.clear
no_decorated = decorated(no_comparison)
"""


@pytest.fixture(scope="module", params=["plain", "rewritten"])
def conditions(request):
    import ast

    from _pytest.assertion.rewrite import rewrite_asserts

    tree = ast.parse(CONDITIONS)
    if request.param == "rewritten":
        rewrite_asserts(tree, CONDITIONS.encode())
    modules = {one.__name__: one for one in (logging, subprocess, unittest, pytest)}
    space = modules | {"partial": partial, "wraps": wraps, "Path": Path, "state": SimpleNamespace()}
    exec(compile(tree, "conditions.py", "exec"), space)
    return space


def test_only_a_function_that_asserts_may_return_none(conditions):
    names = [name for name in conditions if name.startswith(("yes_", "no_"))]
    assert len(names) > 40
    assert [name for name in names if only_asserts(conditions[name]) != name.startswith("yes_")] == []


@pytest.mark.parametrize(
    "name", ["argparse", "asyncio.base_events", "enum", "inspect", "typing", "unittest.mock"]
)
def test_any_function_of_the_standard_library_can_be_read(name):
    module = import_module(name)
    owners = [module, *(one for one in vars(module).values() if type(one) is type)]
    functions = [one for owner in owners for one in vars(owner).values() if type(one) is FunctionType]
    assert {only_asserts(function) for function in functions} == {True, False}


def test_a_closure_is_followed_and_optimized_asserts_are_none():
    def helper():
        assert sys.argv

    assert only_asserts(lambda: helper())
    space = {}
    exec(compile("def check(): assert False", "a.py", "exec", optimize=1), space)
    assert not only_asserts(space["check"])


def test_tests_that_are_installed_as_a_package_are_read_too():
    space = {}
    exec(compile("def one(): assert state\ndef two(): one()", "/site-packages/tests/a.py", "exec"), space)
    assert only_asserts(space["two"])


class Thing(NoCheck):
    def _why_no_check(self):
        return "always true"


def test_what_is_always_true_is_refused_only_in_an_assert():
    thing = Thing()
    with pytest.raises(TypeError, match="always true"):
        assert thing
    with pytest.raises(TypeError, match="always true"):
        assert all(Thing() for _ in range(2)), "with a message"
    with pytest.raises(TypeError, match="always true"):
        unittest.TestCase().assertTrue(thing)  # noqa: PT009
    chosen = thing or None
    assert (chosen or None) is thing


def test_a_dropped_result_is_told_from_one_that_is_used():
    seen = []

    def make():
        seen.append(is_dropped(sys._getframe(1)))
        return ""

    for _ in range(100):  # Python specializes code that runs often
        make()
        make().strip  # noqa: B018
        make().strip()
        make().strip(*[])
        kept = make()
        str(make())
    assert (seen, kept) == ([True, True, False, False, False, False] * 100, "")
