"""Measures `grade-admin serve` on loopback. docs/serving.md has the commands and the figures."""

import argparse
import json
import subprocess
import sysconfig
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
import requests

SCRIPTS = Path(sysconfig.get_path("scripts"))
ROUNDS = 7


def send(link: str, name: str, content: bytes) -> requests.Response:
    reply = requests.post(f"{link}&as=json", files={"file": (name, content)})
    reply.connection.close()
    return reply


def grade(path: Path, options: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([SCRIPTS / "grade", path, "--out", out, *options], capture_output=True)
        return json.loads(next(Path(out).glob("*/result.json")).read_bytes())


def verdicts(result: dict) -> list:
    return [result["score"], *((each["status"], each["diagnosis"]) for each in result["checks"])]


def warm(link: str, paths: list[Path], options: list[str]) -> None:
    """A warm check against a cold `grade`, in turns."""
    for path in paths:
        served, cold = [], []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            by_server = send(link, path.name, path.read_bytes()).json()
            served.append(time.perf_counter() - start)
            by_command = grade(path, options)
            cold.append(time.perf_counter() - start - served[-1])
            assert verdicts(by_server) == verdicts(by_command)
        ratio = median(served) / median(cold)
        print(f"{path.name}: warm {median(served):.2f} s, cold {median(cold):.2f} s: {ratio:.2f}")


def crowd(link: str, paths: list[Path], options: list[str], uploads: int = 300) -> None:
    """Uploads spread over a minute. Each must get what `grade` gives it, or "try again"."""
    right = {path: verdicts(grade(path, options)) for path in paths}

    def one(number: int) -> tuple[str, float]:
        time.sleep(60 * number / uploads)
        path, start = paths[number % len(paths)], time.perf_counter()
        reply = send(link, f"s{number}{path.suffix}", path.read_bytes())
        if reply.ok:
            own = reply.json()["submission"] == f"s{number}"
            outcome = "right" if own and verdicts(reply.json()) == right[path] else f"WRONG {path}"
        else:
            outcome = reply.text.partition(" Try again in")[0]
        return f"{reply.status_code} {outcome}", time.perf_counter() - start

    with ThreadPoolExecutor(uploads) as pool:
        outcomes = list(pool.map(one, range(uploads)))
    for outcome, count in Counter(outcome for outcome, _ in outcomes).most_common():
        seconds = [took for each, took in outcomes if each == outcome]
        print(f"{count} x {outcome} (median {median(seconds):.2f} s, most {max(seconds):.2f} s)")


def memory(link: str, server: psutil.Process, uploads: int = 2000, batch: int = 250) -> None:
    """Of the server and all its processes, over many small notebooks that are all different."""

    def one(number: int) -> None:
        code = f"text = open('input.txt').read()\nprint(len(set(text)), {number})\nname_{number}"
        notebook = json.dumps({"cells": [{"cell_type": "code", "source": code}]})
        assert send(link, f"s{number}.ipynb", notebook.encode()).json()["score"] > 0

    with ThreadPoolExecutor(2) as pool:
        for done in range(0, uploads, batch):
            list(pool.map(one, range(done, done + batch)))
            sizes = []
            for process in (server, *server.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    sizes.append(process.memory_full_info().pss >> 20)
            print(f"{done + batch}: {sum(sizes)} MB {sizes}, {server.num_fds()} files", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("warm", "crowd", "memory"))
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--corpus")
    given = parser.parse_args()
    options = ["--corpus", given.corpus] if given.corpus else []
    unbounded = ["--rate", "100000"] if given.what == "memory" else []
    command = [SCRIPTS / "grade-admin", "serve", "--port", "0", *options, *unbounded]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            if given.what == "memory":
                memory(link, psutil.Process(server.pid))
            else:
                {"warm": warm, "crowd": crowd}[given.what](link, given.notebooks, options)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
