"""The package, installed into a new environment that cannot see the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile

import pytest
from helpers import FIXTURES, ROOT, run
from packaging.requirements import Requirement

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses bin/, not Scripts/")

SOURCES = ("grader", "reference", "rubrics", "templates", "fixtures", "pyproject.toml", "README.md")
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")


def call(*arguments, cwd):
    variables = {"PATH": os.environ["PATH"], "HOME": str(cwd)}
    done = subprocess.run(arguments, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder, requirement):
    """It borrows our dependencies. A .pth file does not follow theirs, which name the checkout."""
    call(sys.executable, "-m", "venv", "--without-pip", folder / "venv", cwd=folder)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "venv" / "bin" / "python"
    call(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=folder)
    return python.parent, packages


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    call("git", "init", cwd=folder)
    call("git", "add", ".", cwd=folder)
    call("git", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-mT", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", "dist", ".", cwd=repository)
    return next(repository.glob("dist/*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory, repository, wheel):
    source = wheel if request.param == "wheel" else f"git+{repository.as_uri()}"
    return new_environment(tmp_path_factory.mktemp("elsewhere"), source)


def test_the_wheel_adds_one_import_name(wheel):
    with zipfile.ZipFile(wheel) as content:
        tops = {name.partition("/")[0] for name in content.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"grader"}


def test_the_wheel_has_every_file_of_the_source(wheel, repository):
    with zipfile.ZipFile(wheel) as content:
        packed = {name.removeprefix("grader/") for name in content.namelist()}
    tracked = call("git", "ls-files", "grader", "reference", "rubrics", "templates", cwd=repository)
    assert {name.removeprefix("grader/") for name in tracked.split()} - packed == set()


def test_an_ipykernel_that_cannot_start_is_not_allowed():
    """scripts/test_lowest_versions.sh runs the lowest that is."""
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    allowed = {each.name: each.specifier for each in map(Requirement, lines)}
    assert "7.1.0" not in allowed["ipykernel"]


def test_an_installed_grader_grades_the_solution(installed, tmp_path):
    programs, packages = installed
    where = "import grader.reference as it; print(it.__file__)"
    assert call(programs / "python", "-c", where, cwd=tmp_path).startswith(str(packages))
    shutil.copy(FIXTURES / "right" / "plain.ipynb", tmp_path)
    call(programs / "grade", "plain.ipynb", "--trust", cwd=tmp_path)
    assert json.loads((tmp_path / "graded/plain/result.json").read_bytes())["score"] == 105


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_it_builds_the_same_bundle_as_the_checkout(installed, tmp_path):
    call(installed[0] / "grade-admin", "gradescope", "--out", "installed.zip", cwd=tmp_path)
    assert run("grade-admin", "gradescope", "--out", "checkout.zip", cwd=tmp_path).returncode == 0
    with (
        zipfile.ZipFile(tmp_path / "installed.zip") as one,
        zipfile.ZipFile(tmp_path / "checkout.zip") as other,
    ):
        assert one.namelist() == other.namelist()
        assert one.read("requirements.txt") == other.read("requirements.txt")
