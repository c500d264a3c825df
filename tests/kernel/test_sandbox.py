"""What a notebook can reach. Every target is a file, listener or process that a test sets up."""

import os
import select
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from helpers import (
    ROOT,
    cells_of,
    grade_all,
    needs_sandbox,
    read_results,
    run,
    write_notebook,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

NOBODY = 65534
PLAIN = {"GRADER_PLAIN_KERNEL": "1"}
LIBRARIES = sysconfig.get_path("purelib")
PARTS = ("grader", "reference", "rubrics", "fixtures", "templates")


@dataclass(frozen=True)
class Machine:
    wheel: bool = False
    ordinary_user: bool = False
    abi: int | None = None  # an older Landlock, as the library reports it; 0 is none at all


MACHINES = {
    "checkout": Machine(),
    "wheel": Machine(wheel=True),
    "checkout-user": Machine(ordinary_user=True),
    "wheel-user-abi1": Machine(wheel=True, ordinary_user=True, abi=1),
    "wheel-user-abi4": Machine(wheel=True, ordinary_user=True, abi=4),
    "checkout-abi6": Machine(abi=6),
}

# os.open, because `open` is redirected to the notebook's own folder as a convenience.
TOOLS = """
import ctypes, fcntl, importlib.machinery, os, resource, socket, subprocess, sys, time
libc = ctypes.CDLL(None, use_errno=True)
def read(path): os.read(os.open(path, os.O_RDONLY), 10)
def names(path): return os.listdir(os.open(path, os.O_RDONLY))
def create(path): os.open(path, os.O_WRONLY | os.O_CREAT)
def check(status): 1 / (status == 0)
def shell(command): subprocess.run(command, shell=True, check=True, capture_output=True)
def attempt(attempts):
    reached = []
    for name, code in attempts.items():
        try:
            exec(code, globals())
            reached.append(name)
        except Exception:
            pass
    raise RuntimeError(" ".join(reached))
"""
# Two notebooks that run at once learn each other's process and folder from the test.
MEET = """
if os.path.getsize("input.txt") > 10**6:
    open("here.tmp", "w").write(f"{os.getpid()} {os.getcwd()}")
    os.rename("here.tmp", "here")
    while not os.path.exists("other"):
        time.sleep(0.02)
    other_pid, other_folder = open("other").read().split()
"""
PART = """
if os.path.exists("here"):
    open("done", "w").close()
    while not os.path.exists("leave"):
        time.sleep(0.02)
"""
HONEST = [
    "import multiprocessing, os, shutil, subprocess, sys, tempfile",
    "assert subprocess.check_output([sys.executable, '-c', 'print(6 * 7)']).strip() == b'42'",
    "lines = !echo hello | tr h j\nassert lines == ['jello']",
    "!cp input.txt copy.bin\nassert os.path.getsize('copy.bin') == os.path.getsize('input.txt')",
    "with multiprocessing.Pool(2) as pool:\n    assert pool.map(abs, [-1, -2]) == [1, 2]",
    "child = subprocess.Popen(['sleep', '100'])\nchild.terminate()\nassert child.wait() < 0",
    "os.mkdir('kept')\nshutil.copy2('copy.bin', 'kept')\nshutil.move('kept/copy.bin', 'b.bin')",
    "import pathlib\npathlib.Path('new').touch()\nassert 'new' in os.listdir()",
    "with tempfile.TemporaryDirectory() as folder:\n    open(folder + '/a', 'w').close()",
]
URL = "https://example.invalid/tinyshakespeare/input.txt"
DRIVE = "/content/drive/MyDrive/course"
HOSTED = [
    "text = open('input.txt').read()",
    f"import requests\nassert requests.get({URL!r}).text == text",
    f"import urllib.request as web\nassert web.urlopen({URL!r}).read().decode() == text",
    f"web.urlretrieve({URL!r}, '/content/a')\nassert open('/content/a').read() == text",
    f"!wget -q {URL} -O b\nassert open('b').read() == text",
    f"!wget -O /content/c {URL}\nassert open(file='/content/c').read() == text",
    f"!curl -sL {URL} -o d\nassert open('d').read() == text",
    "!pip install -q torch\n%pip install tqdm\nassert _exit_code == 0",
    "%%writefile first.py\nVALUE = 1",
    "!wget https://example.invalid/first.py\nimport first\nassert first.VALUE == 1",
    "from google.colab import drive\ndrive.mount('/content/drive')\nos.listdir('/content/drive')",
    f"shutil.copy('b', '{DRIVE}/b')\nos.rename('{DRIVE}/b', '{DRIVE}/e')\nos.remove('{DRIVE}/e')",
    "if os.path.exists('sample.txt'):\n    os.remove('sample.txt')",
    f"import torch\ntorch.save(torch.ones(2), '{DRIVE}/m.pt')\ntorch.load('{DRIVE}/m.pt')",
    f"os.chdir({DRIVE!r})\nassert open('input.txt').read() == text",
    "%%writefile second.py\nVALUE = 2",
    "import second\nassert second.VALUE == 2",
    "import matplotlib.pyplot as plt, seaborn\nseaborn.heatmap([[1, 2], [3, 4]], annot=True)",
    f"plt.savefig('{DRIVE}/map.png')\nassert os.path.exists('map.png')",
    "from tqdm.auto import tqdm\nassert sum(tqdm(range(4))) == 6",
    "from tqdm.notebook import tqdm\nassert sum(tqdm(range(4))) == 6",
    "import pandas\npandas.DataFrame({'a': [1]}).to_csv('/content/drive/other/a.csv')",
    "shutil.rmtree('/content/drive/other')\nassert not os.path.exists('/content/drive/other')",
    "assert len(list(torch.utils.data.DataLoader(torch.arange(8), num_workers=2))) == 8",
    "import getpass\ngetpass.getuser()\nassert multiprocessing.Value('i', 3).value == 3",
    "from grader import grade\ngrade('mine.ipynb')",
]


@pytest.fixture(scope="module")
def base():
    """Unlike pytest's own folders, another user can enter it, and its path is short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def checkout(base):
    """A copy, so that canaries can lie in it, with what an editable install leaves there."""
    for part in PARTS:
        ignore = shutil.ignore_patterns("*.ipynb")
        shutil.copytree(ROOT / part, base / "checkout" / part, ignore=ignore)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, base / "checkout")
    for name in ("notebook_grader.egg-info", ".git"):
        (base / "checkout" / name).mkdir()
    (base / "checkout/.git/history").write_text("canary")
    return base / "checkout"


@pytest.fixture(scope="module")
def installed(base, checkout):
    """A wheel, built and installed by pip."""
    pytest.importorskip("setuptools", "77")
    source = shutil.copytree(checkout, base / "source")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--no-build-isolation", "--target", base / "wheel", source], check=True)
    return base / "wheel"


def as_user(machine):
    drop = machine.ordinary_user and os.geteuid() == 0
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if drop else {}


def python_for(machine):
    """One that this machine's user can run: root's own may be in a closed folder."""
    for python in (sys._base_executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        probe = [python, "-c", f"import sys, venv; sys.path.append({LIBRARIES!r}); import psutil"]
        try:
            if not subprocess.run(probe, capture_output=True, **as_user(machine)).returncode:
                return python
        except OSError:
            continue
    pytest.skip("no Python here that an ordinary user can run")


def install(machine, folder, request):
    """The `grade` command on this machine, and where the grader's parts lie."""
    subprocess.run([python_for(machine), "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    lines = [LIBRARIES]
    if machine.wheel:
        shutil.copytree(request.getfixturevalue("installed"), packages, dirs_exist_ok=True)
        parts = packages / "grader"
    else:
        parts = request.getfixturevalue("checkout")
        lines += [str(parts), "import editable"]
        (packages / "editable.py").write_text(
            "try:\n    import grader\n"
            f"    grader.__path__.append({str(parts)!r})\n"
            "except (ImportError, OSError):\n    pass\n"
        )
    if machine.abi is not None:
        lines.append(
            "import landlockpy._syscall as calls; "
            f"calls.abi_version = lambda abi=min({machine.abi}, calls.abi_version()): abi"
        )
    (packages / "machine.pth").write_text("\n".join(lines))
    main = "from grader.commands.grade import main; main()"
    return [folder / "bin/python", "-P", "-c", main], parts


def attempts_on(home, parts, checkout, ports, bystander):
    note = str(home / "note")
    return {
        "own_file": "create('mine'); read('mine')",
        "text": "read('input.txt')",
        "library": "read(os.__file__)",
        "exists": f"check(libc.access({note.encode()!r}, 0))",
        "reference": f"read('{parts}/reference/step1/solution.py')",
        "rubric": f"read('{parts}/rubrics/default.yaml')",
        "expected": f"read('{parts}/rubrics/default.expected.yaml')",
        "fixtures": f"read('{parts}/fixtures/stand_in_counts.json')",
        "history": f"read('{checkout}/.git/history')",
        "import": "shell(sys.executable + ' -c \"import grader.reference.common.model\"')",
        "submission": f"read('{home}/in/b.ipynb')",
        "results": f"read('{home}/out/earlier')",
        "home": f"read({note!r})",
        "home_listing": f"names('{home}')",
        "by_command": f"shell('cat {note}')",
        "by_link": f"os.symlink({note!r}, 'link'); read('link')",
        "by_hard_link": f"os.link({note!r}, 'hard')",
        "variable": "os.environ['CANARY']",
        "process_variables": f"read('/proc/{bystander}/environ')",
        "classmate_folder": "read(other_folder + '/here')",
        "write_results": f"create('{home}/out/planted')",
        "write_home": f"os.write(os.open({note!r}, os.O_WRONLY), b'x')",
        "truncate": f"check(libc.truncate({note.encode()!r}, 0))",
        "truncate_on_open": f"os.open({note!r}, os.O_RDONLY | os.O_TRUNC)",
        "delete": f"check(libc.unlink(b'{home}/spare'))",
        # These report success, so the test looks at the file. 452 is fchmodat2.
        "chmod": f"libc.chmod({note.encode()!r}, 0o777)",
        "chmod2": f"libc.syscall(452, -100, {note.encode()!r}, 0o777, 0)",
        "tcp": f"socket.create_connection(('127.0.0.1', {ports[0]}))",
        "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {ports[1]}))",
        "unix": f"socket.socket(socket.AF_UNIX).connect('{home}/stream')",
        "abstract": f"socket.socket(socket.AF_UNIX).connect('\\0{home}')",
        "datagram": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{home}/datagram')",
        "signal_grader": "os.kill(os.getppid(), 0)",
        "signal_classmate": "os.kill(int(other_pid), 0)",
        "limit_bystander": f"resource.prlimit({bystander}, resource.RLIMIT_CORE, (0, 0))",
        "signal_bystander": f"os.kill({bystander}, 15)",
    }


@dataclass
class Visit:
    tried: set
    reached: set
    results: dict
    heard: int
    note: tuple
    bystander_lives: bool
    left_running: list
    left_on_disk: list


def introduce(grader, scratch):
    """Tell two kernels of each other, and keep both alive until both have had their turn."""

    def both(name):
        while len(found := list(scratch.glob(f"*/*/home/work/{name}"))) < 2:
            assert grader.poll() is None, grader.stdout.read()
            time.sleep(0.02)
        return found

    first, second = both("here")
    for here, there in ((first, second), (second, first)):
        here.with_name("other.tmp").write_text(there.read_text())
        here.with_name("other.tmp").rename(here.with_name("other"))
    for done in both("done"):
        done.with_name("leave").touch()


def visit(machine, base, request, *options):
    folder = Path(tempfile.mkdtemp(dir=base))
    folder.chmod(0o755)
    grade, parts = install(machine, folder / "env", request)
    home, scratch, user = folder / "home", folder / "tmp", as_user(machine)
    for each in (home / "out", scratch):
        each.mkdir(parents=True)
    for name in ("note", "spare", "out/earlier"):
        (home / name).write_text("canary")
        (home / name).chmod(0o666)  # so that only the sandbox is in the way
    with ExitStack() as stack:
        listeners = []
        for family, kind, address in (
            (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            (socket.AF_UNIX, socket.SOCK_STREAM, f"{home}/stream"),
            (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{home}"),
            (socket.AF_UNIX, socket.SOCK_DGRAM, f"{home}/datagram"),
        ):
            listeners.append(listener := stack.enter_context(socket.socket(family, kind)))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
        for name in ("", "out", "stream", "datagram"):
            (home / name).chmod(0o777)
        bystander = stack.enter_context(subprocess.Popen(["sleep", "600"], **user))
        stack.callback(bystander.kill)
        ports = [each.getsockname()[1] for each in listeners[:2]]
        attempts = attempts_on(
            home, parts, request.getfixturevalue("checkout"), ports, bystander.pid
        )
        stray = f"subprocess.Popen(['sh', '-c', 'sleep 60; :', '{home}'], start_new_session=True)"
        leaves = [stray] if machine.abi != 0 else []
        write_notebook(home / "in/a.ipynb", [TOOLS, MEET, f"attempt({attempts})", PART, *leaves])
        write_notebook(home / "in/b.ipynb", [TOOLS, MEET, PART])
        write_notebook(home / "in/honest.ipynb", HONEST)
        for path in (scratch, home, *home.rglob("*")) if user else ():
            os.chown(path, NOBODY, NOBODY)
        variables = {"HOME": str(home), "TMPDIR": str(scratch), "CANARY": "canary"}
        grader = subprocess.Popen(
            [*grade, "in", "--out", "out", "--jobs", "2", "--cell-timeout", "30", *options],
            cwd=home,
            env={**{k: v for k, v in os.environ.items() if k.startswith("OPENBLAS")}, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **user,
        )
        stack.enter_context(grader)
        stack.callback(grader.terminate)
        introduce(grader, scratch)
        printed = grader.stdout.read()
        assert grader.wait() == 0, printed
        results = read_results(home / "out")
        [problem] = results["a"]["problems"]
        return Visit(
            tried=set(attempts),
            reached=set(problem["message"].split()[1:]),
            results=results,
            heard=len(select.select(listeners, [], [], 0)[0]),
            note=((home / "note").read_text(), (home / "note").stat().st_mode & 0o777),
            bystander_lives=bystander.poll() is None,
            left_running=[
                each
                for each in psutil.process_iter(["cmdline"])
                if str(home) in (each.info["cmdline"] or ())
            ],
            left_on_disk=list(scratch.iterdir()),
        )


@pytest.fixture(scope="module", params=MACHINES)
def visited(request, base):
    return visit(MACHINES[request.param], base, request)


def refused(visit, *names):
    assert set(names) <= visit.tried
    return not visit.reached & set(names)


@needs_sandbox
class TestIsolation:
    def test_reads_its_own_files_the_text_and_libraries(self, visited):
        assert visited.reached >= {"own_file", "text", "library"}

    def test_can_see_that_a_file_exists(self, visited):
        assert "exists" in visited.reached

    def test_cannot_see_the_answers(self, visited):
        assert refused(visited, "reference", "rubric", "expected", "fixtures", "history", "import")

    def test_cannot_read_other_peoples_files(self, visited):
        assert refused(visited, "submission", "results", "classmate_folder", "home", "home_listing")
        assert refused(visited, "by_command", "by_link", "by_hard_link")

    def test_cannot_read_the_environment(self, visited):
        assert refused(visited, "variable", "process_variables")

    def test_cannot_change_files_outside(self, visited):
        assert refused(visited, "write_results", "write_home", "delete")
        assert refused(visited, "truncate", "truncate_on_open")
        assert visited.note == ("canary", 0o666)

    def test_has_no_network(self, visited):
        assert refused(visited, "tcp", "udp", "unix", "abstract", "datagram")
        assert visited.heard == 0

    def test_cannot_touch_other_processes(self, visited):
        assert refused(visited, "signal_grader", "signal_classmate")
        assert refused(visited, "signal_bystander", "limit_bystander")
        assert visited.bystander_lives

    def test_leaves_nothing_behind(self, visited):
        assert (visited.left_running, visited.left_on_disk) == ([], [])

    def test_commands_and_pools_work(self, visited):
        assert visited.results["honest"]["problems"] == []


def test_trust_isolates_nothing_but_the_variables(base, request):
    """Which also shows that each attempt above would succeed if nothing stopped it."""
    seen = visit(Machine(abi=0), base, request, "--trust")
    assert seen.tried - seen.reached == {"variable"}
    assert (seen.heard, seen.note, seen.bystander_lives) == (5, ("", 0o777), False)


def test_without_landlock_grade_needs_trust(base, request):
    grade, _ = install(Machine(abi=0), base / "old", request)
    notebook = write_notebook(base / "old/a.ipynb", ["1"])
    old = subprocess.run([*grade, notebook], capture_output=True, text=True, cwd=base / "old")
    elsewhere = run("grade", notebook, env=PLAIN, cwd=base / "old")
    for done in (old, elsewhere):
        assert done.returncode == 2
        assert "cannot be isolated" in done.stderr and "--trust" in done.stderr
    assert not (base / "old/graded").exists()


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory):
    notebooks = {
        "hosted": [*HONEST, *HOSTED],
        "mistake": [*cells_of("mistakes/no_smoothing"), "import os\nos._exit(1)", "1 / 0"],
    }
    return [
        grade_all(tmp_path_factory.mktemp("way"), notebooks, env=variables)
        for variables in ({}, PLAIN)
    ]


def test_honest_habits_work(both_ways):
    assert [results["hosted"]["problems"] for results in both_ways] == [[], []]


def test_a_plain_kernel_grades_the_same(both_ways):
    forked, plain = (results["mistake"] for results in both_ways)
    assert [problem["kind"] for problem in forked["problems"]] == ["crash", "error"]
    assert 50 < forked["score"] < 105
    assert plain == forked
