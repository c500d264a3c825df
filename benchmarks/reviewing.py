"""Measures `grade-admin review` on a made-up class. docs/review.md has the figures."""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import requests
from bs4 import BeautifulSoup

from grader.records.result import Cell, Doubt

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from helpers import cells_of
from made_up_class import hand_in, result, write_class

ROUNDS = 20


def write(out: Path, size: int) -> None:
    """A Canvas class with a gradebook. A third share one mistake, and a tenth are in doubt."""
    notebook = tuple(Cell(kind="code", source=source) for source in cells_of())
    doubt = (Doubt(kind="undecided", check="loss", message="Undecided."),)
    hand_ins, results = [], []
    rows = ["Student,ID,Section,Step 1 (7)", "Points Possible,,,100"]
    for n in range(1, size + 1):
        id_, lost = f"student_{n}", {} if n % 3 else {"counts": "Swapped"}
        hand_ins.append(hand_in(id_, f"Student {n}", str(n), platform="canvas"))
        fields = {"students": hand_ins[-1].students, "review": () if n % 10 else doubt}
        results.append(result(id_, lost, notebook=notebook, **fields))
        rows.append(f"Student {n},{n},A,")
    (export := out.parent / "export.csv").write_text("\n".join(rows))
    write_class(out, results, hand_ins=hand_ins, gradebook=export).write_class_files()


def measure(link: str, server: psutil.Process) -> None:
    browser, root = requests.Session(), link.partition("?")[0]
    browser.get(link)
    browser.post(f"{root}name", {"name": "Ann"})

    def decide(page: str, check: str, for_all: bool = False) -> tuple[str, float]:
        """From saving until the next page has arrived."""
        form = BeautifulSoup(page, "html.parser").select_one(f"[data-check={check}] form")
        fields = {each["name"]: each["value"] for each in form.select("input")}
        fields |= {"points": "1"} | ({} if for_all else {"shared": ""})
        start = time.perf_counter()
        page = browser.get(root + browser.post(root + form["action"], fields).json()["go"]).text
        return page, time.perf_counter() - start

    def files_follow() -> float:
        return browser.get(f"{root}class/gradebook.csv").elapsed.total_seconds()

    files_follow()
    print(f"The queue: {browser.get(root).elapsed.total_seconds():.2f} s")
    page, seconds = browser.get(f"{root}next").text, []
    for _ in range(ROUNDS):
        page, took = decide(page, "loss")
        seconds.append(took)
    print(f"One student, with no pause: median {median(seconds):.2f} s, most {max(seconds):.2f} s")
    files_follow()
    shared = browser.get(f"{root}student?id=student_2997").text
    for who, given in (("One student", (page, "loss")), ("A third", (shared, "counts", True))):
        before = sum(server.cpu_times()[:2])
        took, later = decide(*given)[1], files_follow()
        used = sum(server.cpu_times()[:2]) - before
        print(f"{who}: {took:.2f} s, class files {later:.2f} s later, processor time {used:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=3000)
    with tempfile.TemporaryDirectory() as folder:
        write(out := Path(folder, "out"), parser.parse_args().students)
        command = [Path(sysconfig.get_path("scripts"), "grade-admin"), "review", out, "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(server.stdout.readline().strip(), psutil.Process(server.pid))
            finally:
                server.kill()


if __name__ == "__main__":
    main()
