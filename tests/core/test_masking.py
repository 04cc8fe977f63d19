"""Which values are secrets, in which forms they are found, and what masking leaves alone."""

import base64
import os
import re
import sys
import textwrap
import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiercel.config import load_or_default
from tiercel.core import secrets
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.process import logs

TOKEN = "mq7Zr2Lk9Vw4Xb8Nc3Hd6Jf5Tg1Ys0Pa"


def shares_a_run(text, secret, length):
    return any(secret[at : at + length] in text for at in range(len(secret) - length + 1))


@pytest.mark.parametrize(
    "name",
    [
        "DB_PASS",
        "db_pass",
        "DBPASS",
        "SSHPASS",
        "MYSQL_PWD",
        "ADMIN_PW",
        "PGPASSWORD",
        "SHOP_CREDENTIALS",
        "GPG_PASSPHRASE",
        "GITHUB_PAT",
        "REDISCLI_AUTH",
        "AUTH_HEADER",
        "SENTRY_DSN",
        "DB_PASS_PROD",
        "SMTP_PASS2",
        "apiKey",
    ],
)
def test_the_usual_names_hold_secrets(name):
    secrets.add_from({name: TOKEN})
    assert secrets.mask(f"a {TOKEN} b") == "a *** b"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "/gone/a1b2c3/x9") for name in ("PWD", "OLDPWD", "SSH_AUTH_SOCK", "GIT_ASKPASS", "PATH")),
        *((name, "a1b2.internal") for name in ("PROXY_BYPASS", "COMPASS", "GIT_AUTHOR_NAME", "AUTH_DOMAIN")),
        ("GOOGLE_APPLICATION_CREDENTIALS", "keys/account.json"),
        ("TLS_KEY", sys.executable),
        ("PASSWORD_FILE", "/run/secrets/db"),
        ("USE_AUTH", "true"),
        ("BASIC_AUTH", "disabled"),
        ("AUTH_PROVIDER", "keycloak"),
        ("PRIMARY_KEY", "customer_account_id"),
        ("TOKEN_TYPE", "refresh-token"),
        ("MAX_TOKENS", "100000"),
        ("TOKEN_URL", "http://localhost:8000/oauth/token"),
        ("DB_DSN", "sqlite:///shop.db"),
    ],
)
def test_settings_with_similar_names_do_not(name, value):
    secrets.add_from({name: value})
    assert secrets.mask(value) == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", f"postgres://app:{quote('zk9/w@4 vq7', safe='')}@db/app"),
        ("ANYTHING", "Server=db;Uid=app;Pwd={zk9/w@4 vq7};Encrypt=1"),
        ("BASIC_AUTH", "me:zk9/w@4 vq7"),
        ("DB_DSN", "app:zk9/w@4 vq7@tcp(db:3306)/app"),
        ("SETTINGS", '{"host": "db", "password": "zk9/w@4 vq7"}'),
        ("FEED", f"https://example.com/feed?api_key={quote('zk9/w@4 vq7')}"),
    ],
)
def test_a_password_inside_a_value_is_masked_on_its_own(name, value):
    secrets.add_from({name: value})
    assert secrets.mask("login with zk9/w@4 vq7.") == "login with ***."


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:<pw1>@db/app redis://:<p@ss>@cache amqp://u:<a/b#c>@queue",
        "['redis://a:<b>@cache', 'me@example.com']",
        r'"mysql:\/\/app:<pw1>@db"',
        "next=postgres%3A%2F%2Fapp%3A<pw%2540x>%40db%2Fapp",
        "https://<ghp_madeup0123456789abcdef>@example.com/repo",
        "Server=db;User Id=sa;Password=<Pw!123>;Encrypt=1 Password=<pw1>; Server=db",
        "host=db user=app password=<pw1> dbname=app",
        "jdbc:mysql://db/app?user=app&password=<pw1>&ssl=1",
        "http://localhost:3000/@vite/client http://[::1]:80/@x ssh://git@example.com:22/x",
        'docker://node:18@sha256:ab f"postgres://{user}:{password}@db"',
        "login(user=user, password=password) PWD=/home/me",
    ],
)
def test_passwords_are_masked_by_shape(text):
    assert secrets.mask(re.sub("[<>]", "", text)) == re.sub("<.*?>", "***", text)


@given(st.binary(max_size=80), st.binary(max_size=5), st.sampled_from([64, 76]), st.booleans())
def test_base64_is_masked_at_any_alignment_and_over_lines(before, after, width, url_safe):
    secrets.add(secret := "zk9?>w~4vq7??>")
    encoded = (base64.urlsafe_b64encode if url_safe else base64.b64encode)(before + secret.encode() + after)
    own = encoded.decode()[len(before) * 4 // 3 + 1 : (len(before) + len(secret)) * 4 // 3]
    wrapped = "\r\n".join(textwrap.wrap(encoded.decode(), width, break_on_hyphens=False))
    assert not shares_a_run(secrets.mask(wrapped), own, 4)


@pytest.mark.parametrize(
    "text",
    [
        f"assert '{TOKEN[:12]}...{TOKEN[-13:]}' == 'other'",
        f"'Bearer {TOKEN[:5]}...{TOKEN[-4:]}'",
        f"Skipping 33 identical leading characters in diff\n  - {TOKEN[-6:]}@a\n  + {TOKEN[-6:]}@b",
        f"E     - {TOKEN[-6:]}@db/a\nE     + b {TOKEN[:7]}\n",
        f"Skipping 40 identical trailing characters in diff\nE     - a {TOKEN[:7]}\nE     + b {TOKEN[:7]}",
        f"expected '{TOKEN[:6]}…' to be 'other'",
        f"'{TOKEN[:4]}[23 chars]{TOKEN[-5:]}' != 'other'",
        f"{TOKEN[:15]}\x1b[7m{TOKEN[15:]}",
        f"│ {TOKEN[:20]} │\n│ {TOKEN[20:]} │",
        f"token[9:17] = {TOKEN[9:17]}",
    ],
)
def test_what_a_runner_leaves_of_a_secret_is_masked(text):
    secrets.add(TOKEN)
    assert not shares_a_run(secrets.mask(text), TOKEN, 4)


def test_the_words_in_a_secret_stay_readable_elsewhere():
    secrets.add(f"django-insecure-{TOKEN}")
    secrets.add(f"test_{TOKEN}")
    text = "A key that starts with django-insecure- is weak. Running the test... done"
    assert secrets.mask(text) == text


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_utf16_is_masked_in_streams_and_files(encoding, size, tmp_path):
    secrets.add(secret := f"密{TOKEN}é")
    text = "first line 上\r\nkey {} and postgres://app:{}@db\r\n末{}"
    data, expected = text.format(secret, "pw1", secret).encode(encoding), text.format(*["***"] * 3)
    masker = secrets.StreamMasker()
    streamed = (
        b"".join(masker.feed(data[at : at + size]) for at in range(0, len(data), size)) + masker.flush()
    )
    (path := tmp_path / "log").write_bytes(data)
    path.chmod(0o600)
    mode = path.stat().st_mode
    secrets.mask_file(str(path))
    assert (streamed.decode(encoding), path.read_bytes().decode(encoding)) == (expected, expected)
    assert path.stat().st_mode == mode


@given(st.binary())
def test_bytes_without_a_secret_pass_unchanged(data):
    secrets.add(TOKEN)
    assert secrets.mask_bytes(b"\0" + data) == b"\0" + data


@pytest.mark.parametrize(
    "line",
    [
        "A_KEY=%s",
        "export A_KEY='%s' # why",
        'not a line\nB="never closed\nA_KEY = %s  # why',
        '\ufeffA_KEY="%s"\r\n',
        'A_KEY="first line of it\\n%s"',
        "A_KEY=`first line of it\n%s`",
        "# OLD_KEY=%s",
        "STRIPE=%s",
        "URL=redis://:%s@cache",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_env_files_are_read_in_any_dialect(line, encoding, tmp_path):
    (tmp_path / ".env").write_bytes((line % TOKEN).encode(encoding))
    secrets.add_project(tmp_path)
    assert secrets.mask(TOKEN) == "***"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (".npmrc", "registry=https://registry.example/\n//registry.example:8443/a/:_authToken=%s"),
        (".npmrc", "_auth = %s"),
        (".npmrc", '//registry.example/:_password="%s"'),
        (".yarnrc.yml", 'npmScopes:\n  a:\n    npmAuthToken: "%s"'),
        (".pypirc", "[pypi]\npassword = %s"),
        ("tiercel.toml", "[layer.a]\nrun = 'set -x; export DEPLOY_TOKEN=%s; deploy'"),
        ("tiercel.toml", "[layer.a]\nrun = 'a'\ntools = [\"API_KEY='%s' b; API_KEY=$OTHER c\"]"),
        ("tiercel.toml", "[service.a]\nrun = ['env', 'DB_PASSWORD=%s', 'MODE=registry.example', 'serve']"),
        ("tiercel.toml", "[ui.app]\nrun = 'SECRET=\"%s\" TOKEN={git.commit} app'"),
    ],
)
def test_secrets_in_commands_and_registry_settings_are_masked(name, line, tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_guessed_from", [])
    (tmp_path / name).write_text(line % TOKEN)
    load_or_default(tmp_path)
    assert secrets.mask(f"{TOKEN} registry.example {{git.commit}}") == "*** registry.example {git.commit}"


def test_env_files_are_found_near_the_top_and_odd_ones_are_passed_over(tmp_path):
    names = (".env.local", ".envrc", "prod.env", "apps/web/.env", ".env.example", "a/b/c/d/.env")
    for number, name in enumerate((*names, "node_modules/x/.env")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"A_KEY=q{number}z{number}x{number}w{number}\nMODE=production\n")
    (tmp_path / ".env.sample").write_text("DB_PASSWORD=bookstore\nB_KEY=${MISSING}")
    (tmp_path / ".env/bin").mkdir(parents=True)
    (tmp_path / ".env.binary").write_bytes(bytes(range(256)))
    if hasattr(os, "mkfifo"):
        (tmp_path / ".env.broken").symlink_to("nowhere")
        os.mkfifo(tmp_path / ".env.pipe")
    secrets.add_project(tmp_path, [tmp_path / "a/b/c/d", tmp_path / "missing"])
    assert [secrets.mask(f"q{n}z{n}x{n}w{n}") for n in range(7)] == ["***"] * 6 + ["q6z6x6w6"]
    assert secrets.mask("production bookstore ${MISSING}") == "production bookstore ${MISSING}"


@pytest.mark.parametrize(
    "word",
    [
        "postgres",
        "password",
        "changeme",
        "test_password",
        "postgres123",
        "SuperSecret",
        "bookstore",
        "e2e_shop",
        "12345678",
    ],
)
def test_an_ordinary_password_is_masked_in_logs_only(word):
    secrets.add_from({"DB_PASSWORD": word}, in_names=True)
    name = f"tests/{word}/test_{word}.py::test_url[{word}-db://me:{word}@host]"
    layer = LayerResult("a", Verdict.FAILED, checks=(Check(name, Verdict.FAILED, f"as {word}"),))
    extra = {"needs": [word], "shard": {"tests": [name], "outputs": {name: "0"}}}
    masked = LayerResult(layer.name, layer.verdict, checks=layer.checks, extra=extra).masked()
    assert (masked.checks[0].id, masked.checks[0].message, masked.extra) == (name, "as ***", extra)
    assert secrets.mask_stored(name) == name


def test_names_with_real_secrets_stay_distinct_and_stable():
    values = [TOKEN, "p@ss/w0rd", "correct-horse-battery-staple"]
    secrets.add_from({f"KEY_{number}": value for number, value in enumerate(values)}, in_names=True)
    forms = [*values, quote(values[1], safe="")]
    names = [secrets.mask_name(f"test_a[{form}]") for form in forms]
    assert all(re.fullmatch(rf"test_a\[{secrets.TAGGED}]", name) for name in names)
    assert (len(set(names)), list(map(secrets.mask_name, names))) == (4, names)
    assert names[0] == "test_a[***cc530e]"


def test_a_value_that_a_test_sets_or_a_phrase_inside_a_name_changes_no_id():
    secrets.add_from({"A_KEY": TOKEN})
    secrets.add_from({"B_KEY": "shop_checkout_flow"}, in_names=True)
    name = f"test_shop_checkout_flow[{TOKEN}]"
    assert (secrets.mask_name(name), secrets.mask(name)) == (name, "test_***[***]")


def test_a_declared_secret_is_never_stored_unless_it_is_a_stock_password():
    secrets.add("sunshine")
    secrets.add("postgres")
    assert secrets.mask_stored("sunshine postgres") == "*** postgres"
    assert secrets.mask_stored("a sunshine".encode("utf-16-le").decode()).replace("\0", "") == "a ***"
    assert secrets.mask("test_postgres_url postgres") == "test_postgres_url ***"


def test_the_skipped_middle_of_a_flood_leaves_no_secret_at_its_edges(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "KEPT_AT_EACH_END", 100_000)
    secrets.add(TOKEN)
    (tmp_path / "in").write_text(f"{TOKEN} \n" * 100_000 + "the end\n")
    log = logs.Log(tmp_path / "out")
    log.follow((tmp_path / "in").open("rb", buffering=0))
    log.close()
    text = (tmp_path / "out").read_text()
    assert ("bytes left out]" in text, text[-13:], log.tail(1)) == (True, "*** \nthe end\n", "the end")
    assert not shares_a_run(text, TOKEN, 3)


@pytest.mark.parametrize(
    "unit", [b"://a:", b";password=", b"%3a%2f%2fa%3a", b"a...", TOKEN[:9].encode(), b"a\0"]
)
def test_time_is_linear_in_repetitive_text(unit):
    secrets.add(TOKEN)
    began = time.process_time()
    secrets.mask_bytes(unit * (500_000 // len(unit)) + b" @ %40")
    assert time.process_time() - began < 5


def test_a_cached_run_reads_no_env_file(project):
    project.write(".env", f"A_KEY={TOKEN}")
    project.config("[layer.a]\nrun = 'exit 0'\ninputs = ['tiercel.toml']")
    _, again = (project.tiercel("run", env={"PYTHONPROFILEIMPORTTIME": "1"}) for _ in range(2))
    assert ("cached" in again.stdout, re.findall(r"dotenv|core\.masking", again.stderr)) == (True, [])


def test_a_huge_env_file_is_read_quickly_and_still_counts(tmp_path):
    lines = [f"K{number}_KEY=sk_live_x{number:09}zq" for number in range(3000)]
    (tmp_path / ".env").write_text("\n".join([f"A_KEY={'a=' * 200_000}", *lines]))
    secrets.add_project(tmp_path)
    began = time.process_time()
    assert secrets.mask("a sk_live_x000002999zq") == "a ***"
    assert time.process_time() - began < 10


def test_a_password_field_in_playwrights_page_snapshot():
    snapshot = """
        - textbox "Name" [ref=e1]: {}
        - textbox "New password" [active] [ref=e2]: {}
        - 'textbox "Password: again" [ref=e3]':
          - /placeholder: Once more
          - text: {}
        - textbox "Old password" [ref=e4]:
          - /placeholder: Empty
        - button "Save"
    """
    assert secrets.mask(snapshot.format("Ada", "Zq7 x", "Zq7 y")) == snapshot.format("Ada", "***", "***")
