"""The package as users get it: built from the committed files, and installed far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.live_server import Server

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(1200)]  # they download hundreds of megabytes

ROOT = Path(__file__).parents[1]
BUNDLE = "studio/web/canvas/dist/studio_canvas.js"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def without_node(tmp_path_factory):
    """An environment whose path has no Node.js, even where that is installed beside git and the shell."""
    tools = tmp_path_factory.mktemp("tools")
    folders = [folder for folder in os.get_exec_path() if not shutil.which("node", path=folder)]
    for name in ("git", "sh", "env"):
        if (tool := shutil.which(name)) and not shutil.which(name, path=os.pathsep.join(folders)):
            (tools / name).symlink_to(tool)
    return {**os.environ, "PATH": os.pathsep.join([str(tools), *folders]), "PYTHONPATH": ""}


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, clone)
    run(sys.executable, "-m", "build", "--sdist", cwd=clone)
    return next((clone / "dist").glob("*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(sdist, without_node):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", sdist, cwd=sdist.parent, env=without_node)
    return next(sdist.parent.glob("*.whl"))


@pytest.fixture(scope="module")
def python(tmp_path_factory, wheel, without_node):
    """A new environment with the wheel, and only what the wheel asks for."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, with_pip=True)
    python = shutil.which("python", path=home / ("Scripts" if os.name == "nt" else "bin"))
    run(python, "-m", "pip", "install", "--no-compile", wheel, env=without_node)
    return python


def assert_works(python, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    copy = (
        "import pathlib, studio.service.workspace.project as p, studio.service.workspace.gallery as g;"
        "assert 'site-packages' in g.__file__;"
        "print(g.copy_sample(p.Project(pathlib.Path.cwd()), 'nested_control'))"
    )
    sample = run(python, "-c", copy).strip()
    studio = shutil.which("studio", path=Path(python).parent)
    assert json.loads(run(studio, "run", sample, "--json"))["status"] == "completed"

    monkeypatch.setattr(sys, "executable", python)
    with Server(folder) as server:

        def get(path):
            request = Request(server.url + path, headers=server.headers)
            return build_opener(ProxyHandler({})).open(request, timeout=60).read().decode()

        bundle = re.search(r'/_nicegui/[^"]+/studio_canvas\.js', get(f"/graph/{sample}"))
        assert "vue-flow__pane" in get(bundle[0])


def test_the_sdist_carries_the_bundle_but_not_the_tools_that_made_it(sdist):
    with tarfile.open(sdist) as archive:
        names = [name.partition("/")[2] for name in archive.getnames()]

    assert "static/dist/studio_canvas.js" in names
    assert not [name for name in names if "node_modules" in name]


def test_the_wheel_holds_the_canvas_its_notices_and_every_sample(wheel):
    samples = run("git", "ls-tree", "-r", "--name-only", "HEAD", "samples", cwd=ROOT).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        notices = archive.read("studio/web/canvas/dist/LICENSES.txt").decode()

    assert {BUNDLE, *(f"studio/{name}" for name in samples)} <= names
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"studio"}
    assert "@vue-flow/core" in notices
    assert "d3-zoom" in notices


def test_the_lock_file_names_no_download_address():
    assert '"resolved"' not in (ROOT / "static/package-lock.json").read_text(encoding="utf-8")


def test_installed_from_the_wheel_it_serves_the_canvas_and_runs_a_sample(python, tmp_path, monkeypatch):
    assert_works(python, tmp_path, monkeypatch)


def test_installed_from_a_git_url_without_node_it_does_the_same(python, without_node, tmp_path, monkeypatch):
    run(python, "-m", "pip", "uninstall", "--yes", "graph-studio", env=without_node)
    run(python, "-m", "pip", "install", f"git+{ROOT.as_uri()}", env=without_node)

    assert_works(python, tmp_path, monkeypatch)
