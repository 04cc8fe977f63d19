"""Tests written on Django 2.2's admin, run on 5.2's."""

import os

from devtools.peers import python_env
from tests.ui import peers

SERVER = """
import sys, django
from django.conf import settings

contrib = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
processors = ["template.context_processors.request", "contrib.auth.context_processors.auth",
              "contrib.messages.context_processors.messages"]
settings.configure(
    DEBUG=True, SECRET_KEY="test", ROOT_URLCONF=__name__, STATIC_URL="/static/",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[f"django.contrib.{name}" for name in contrib],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[2]}},
    MIDDLEWARE=[f"django.contrib.{name}Middleware" for name in (
        "sessions.middleware.Session", "auth.middleware.Authentication", "messages.middleware.Message")],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [f"django.{name}" for name in processors]}}],
)
django.setup()
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls)]
call_command("migrate", verbosity=0)
User.objects.create_superuser("admin", "admin@example.com", "pass")
User.objects.create_user("alice")
call_command("runserver", f"127.0.0.1:{sys.argv[1]}", use_reloader=False)
"""
CONFIG = """
[service.admin]
run = '"$DJANGO" server.py {port} {tmp}/db'
[ui]
base_url = "{admin.url}"
timeout = "4s"
[layer.e2e]
pytest = "test_admin.py"
services = ["admin"]
"""
TESTS = """
import pytest
from tiercel import expect

@pytest.fixture
def admin(ui):
    ui.goto("/admin/login/?next=/admin/")
    ui.find("#id_username", "username field").fill("admin")
    ui.find("#id_password", "password field").fill("pass")
    ui.find("#container > #content input[type=submit]", "log in button").click()
    return ui

def test_log_out(admin):
    admin.find("a[href='/admin/logout/']", "log out link").click()
    expect(admin.find("#content h1")).to_have_text("Logged out")

def test_filter(admin):
    admin.goto("/admin/auth/user/")
    admin.find("#changelist-filter > ul:nth-of-type(1) > li:nth-child(3) > a", "non-staff filter").click()
    expect(admin).to_have_url("/admin/auth/user/?is_staff__exact=0")

def test_add_group(admin):
    admin.goto("/admin/auth/group/add/")
    admin.find(".field-name > div > input", "name field").fill("editors")
    admin.find("#container > #content .submit-row > .default", "save button").click()
    expect(admin.find(".messagelist")).to_contain_text("was added successfully")

def test_delete_is_offered(admin):
    admin.goto("/admin/auth/user/2/change/")
    admin.find(".submit-row a.deletelink", "delete link").click()
    expect(admin.find("#content")).to_contain_text("Are you sure you want to delete")
"""
WITHOUT_DELETE = (
    "\nfrom django.contrib.auth.admin import UserAdmin\nUserAdmin.has_delete_permission = lambda *_: False\n"
)


def old_django():
    return python_env("django-old", "django==2.2.28", "setuptools", "legacy-cgi; python_version >= '3.13'")


@peers.isolated_with(old_django, peers.django)
def test_tests_of_an_old_release_heal_on_a_new_one_and_a_removed_link_fails(project):
    old, new = old_django(), {"DJANGO": os.fspath(peers.django() / "python")}
    project.config(CONFIG)
    project.write("server.py", SERVER)
    project.write("test_admin.py", TESTS)

    def run(env):
        done = project.tiercel("run", "--json", env=env, timeout=600)
        return done, {
            (one["line"], one["how"]) for check in done.checks.values() for one in check.get("heals", ())
        }

    done, heals = run({"DJANGO": os.fspath(old / "python")})
    assert (done.code, heals) == (0, set()), done
    done, _ = run(new)
    lost = done.checks["test_admin.py::test_log_out"]  # it is a button now, with no href
    assert (lost["verdict"], "does not match the rest of the selector" in lost["message"]) == ("failed", True)

    project.write("test_admin.py", TESTS.replace("a[href='/admin/logout/']", "#logout-form button"))
    done, heals = run(new)
    assert done.code == 3, done
    assert heals == {(line, "memory") for line in (10, 19, 24, 25)}
    assert project.tiercel("verify", env=new).code == 3

    project.write("server.py", SERVER.replace("\nurlpatterns", f"{WITHOUT_DELETE}urlpatterns"))
    done, _ = run(new)
    assert [id for id, check in done.checks.items() if check["verdict"] == "failed"] == [
        "test_admin.py::test_delete_is_offered"
    ]
    assert "was not healed" in done.checks["test_admin.py::test_delete_is_offered"]["message"]

    project.write("server.py", SERVER)
    run(new)
    assert project.tiercel("heal", "--apply").code == 0
    done, heals = run(new)
    assert (done.code, heals, project.tiercel("verify", env=new).code) == (0, set(), 0), done
