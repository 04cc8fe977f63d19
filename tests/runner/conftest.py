from tests.sh_lines import project  # noqa: F401
