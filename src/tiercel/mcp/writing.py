"""Puts a test into a test file of the project, and touches nothing else."""

import ast
import os
from pathlib import Path

from tiercel.core.errors import UsageError
from tiercel.core.files import read_text, rewrite_text
from tiercel.process.platform.locks import locked

_IMPORT = "from tiercel import expect\n"
_NOT_THE_PROJECTS = ("node_modules", "site-packages")


def resolve(root: Path, given: str) -> Path:
    """The real file behind `given`, which must be a test file of the project."""
    if "\0" in given:
        raise UsageError("A path cannot have a NUL character.")
    root = root.resolve()
    path = Path(os.path.realpath(root / given))
    if not path.is_relative_to(root):
        raise UsageError(f"{given}: leads outside the project. Choose a path such as tests/test_items.py.")
    if any(part.startswith(".") or part in _NOT_THE_PROJECTS for part in path.relative_to(root).parts):
        raise UsageError(f"{given}: is hidden, or among installed packages. Choose a folder such as tests/.")
    if not (path.match("test_*.py") or path.match("*_test.py")):
        raise UsageError(f"{given}: is not a test file. Name it test_*.py or *_test.py.")
    return path


def merged(source: str, name: str, function: str, *, replace: bool) -> str:
    """The module with this function appended, or replacing one of the same name. Raises ValueError."""
    try:
        body = ast.parse(source).body
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno} is not Python ({error.msg}). Fix it first.") from None
    lines = [f"{line}\n" for line in source.rstrip().split("\n")] if source.strip() else []
    functions = (one for one in body if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef))
    existing = [one for one in functions if one.name == name]
    if existing and not replace:
        raise ValueError(f"already has {name}. Choose another name, or pass replace=true.")
    if existing:  # its decorators stay
        lines[existing[-1].lineno - 1 : existing[-1].end_lineno] = [function]
    else:
        lines += ["\n\n", function]
    imports = [one for one in body if isinstance(one, ast.ImportFrom)]
    origins = {one.module for one in imports for it in one.names if (it.asname or it.name) == "expect"}
    if origins - {"tiercel"}:
        raise ValueError('imports another library\'s "expect". Choose another file.')
    if not origins:
        lines.insert(_end_of_heading(body, lines), _IMPORT)
    return "".join(lines)


def _end_of_heading(body: list[ast.stmt], lines: list[str]) -> int:
    """The line after the first comments, the docstring and the first imports."""
    end = next(index for index, line in enumerate(lines) if not line.startswith("#"))
    for one in body:
        is_text = isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant)
        if not (is_text or isinstance(one, ast.Import | ast.ImportFrom)):
            break
        end = one.end_lineno or end
    return end


def write(root: Path, given: str, name: str, function: str, *, replace: bool) -> Path:
    """Add the function to a test file, and return the file's path."""
    path = resolve(root, given)
    with locked(path):
        try:
            text = merged(read_text(path) if path.exists() else "", name, function, replace=replace)
        except ValueError as error:
            raise UsageError(f"{given}: {error}") from None
        rewrite_text(path, text)
    return path
