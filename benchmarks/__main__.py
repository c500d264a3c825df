"""Installs the peers, leaves the network, then measures each row."""

import sys
import tempfile
from pathlib import Path

from benchmarks import environment, network, table
from benchmarks.errors import BenchmarkError
from benchmarks.nbgrader_tool import Nbgrader
from benchmarks.options import parse
from benchmarks.otter_tool import Otter
from benchmarks.ours import Ours
from benchmarks.rows import build_row
from benchmarks.schedule import compare, trial
from benchmarks.tool import Tool


def main() -> None:
    options = parse()
    rows = [build_row(name, options) for name in options.rows]
    if not options.offline:
        if options.peers:
            environment.install()
        network.restart_offline(["-m", "benchmarks", *sys.argv[1:], "--offline"])
    network.raise_loopback()

    with tempfile.TemporaryDirectory(prefix="benchmark-") as temporary:
        scratch = Path(temporary)
        peers = {"nbgrader": Nbgrader, "otter": Otter}
        tools: list[Tool] = [Ours(options.corpus)]
        tools += [peers[name](options.corpus, scratch / name) for name in options.peers]
        print(table.heading(options.peers, options.repeats, options.class_repeats), flush=True)
        releases = (
            [tools[0], Ours(options.corpus, options.earlier)] if options.earlier else tools[:1]
        )
        warm: set[str] = set()
        for row in rows:
            rivals = releases if row.names else tools
            for tool in rivals:
                if tool.name not in warm:
                    trial(tool, row.first(1), scratch, options.timeout, "warm-up")
                    warm.add(tool.name)
            repeats = options.repeats if len(row.notebooks) == 1 else options.class_repeats
            figures = compare(rivals, row, scratch, repeats, options.timeout)
            print(table.render(row, figures), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"benchmark: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
