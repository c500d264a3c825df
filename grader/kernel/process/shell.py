"""The IPython shell, with its output and errors sent to the probe instead of the grader."""

import ast
import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext, suppress
from functools import partial
from types import CodeType
from typing import Any

from ipykernel.displayhook import ZMQShellDisplayHook
from ipykernel.zmqshell import ZMQDisplayPublisher, ZMQInteractiveShell
from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import ExecutionResult
from traitlets import Type
from traitlets.config import Config

from grader.kernel.hosts.magics import adapt_magics
from grader.kernel.probe.recorder import active_probe
from grader.kernel.process.journal import Journal


class CellNames(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return f"<cell {active_probe().cell}>"

    def __call__(self, source: Any, filename: str, symbol: str, **options: Any) -> CodeType:
        compiler = partial(super().__call__, filename=filename, symbol=symbol, **options)
        return active_probe().compiled(source, compiler)


class LastValue(ZMQShellDisplayHook):
    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        print(format_dict.get("text/plain", ""))

    def start_displayhook(self) -> None:
        self.msg = None


class Displays(ZMQDisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        print(data.get("text/plain", ""))

    def clear_output(self, wait: bool = False) -> None:
        pass


class Shell(ZMQInteractiveShell):
    compiler_class = Type(CellNames)
    displayhook_class = Type(LastValue)
    display_pub_class = Type(Displays)

    journal: Journal
    skipped: dict[str, list[int]]
    _depth = 0
    _last_transformed = ("", "")

    def transform_cell(self, raw_cell: str) -> str:
        """ipykernel and IPython each ask for this, one after the other."""
        if self._last_transformed[0] != raw_cell:
            self._last_transformed = raw_cell, super().transform_cell(raw_cell)
        return self._last_transformed[1]

    def transform_ast(self, node: Any) -> Any:
        return active_probe().instrument(super().transform_ast(node))

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        """For magics. A notebook may replace this method, so nothing else relies on it."""
        self.note_error((exc_tuple or sys.exc_info())[1])

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    showindentationerror = show_usage_error = showsyntaxerror

    def note_error(self, error: BaseException | None) -> bool:
        """Whether it was recorded, which only a statement's first error is."""
        raised = error and self.journal.raised(error)
        if raised and self.journal.line:
            # The journal knows only the line, which may hold several statements.
            active_probe().writer.write({"kind": "error", "raised": raised})
        return bool(raised)

    async def run_cell_async(self, *args: Any, **kwargs: Any) -> Any:
        outermost, self._depth = not self._depth, self._depth + 1
        if outermost:
            active_probe().begin_cell()
            self.journal.begin(active_probe().cell, 0)
        try:
            result = await super().run_cell_async(*args, **kwargs)
            self.note_error(result.error_before_exec)
            return result
        finally:
            self._depth -= 1
            if outermost:
                active_probe().end_cell(self.user_ns, self.user_ns_hidden)

    async def run_ast_nodes(
        self,
        nodelist: list[ast.stmt],
        cell_name: str,
        interactivity: str = "last_expr",
        compiler: Any = compile,
        result: Any = None,
    ) -> bool:
        """Each statement runs, whatever became of those before it."""
        for node in nodelist:
            if self._depth == 1:  # deeper lines are a magic's, or another notebook's
                if node.lineno in self.skipped.get(str(self.journal.cell), ()):
                    continue
                if hasattr(node, "begins"):
                    self._begin_statement(node.lineno, node.begins)
                    continue
            shown = interactivity if node is nodelist[-1] or interactivity == "all" else "none"
            outcome = ExecutionResult(None)
            with suppress(BaseException):  # from the notebook's own way to show errors
                await super().run_ast_nodes([node], cell_name, shown, compiler, outcome)
            self.note_error(outcome.error_in_exec or outcome.error_before_exec)
        return False

    def _begin_statement(self, line: int, site: int) -> None:
        self.journal.begin(self.journal.cell, line)
        try:
            active_probe().begin(site)
        except BaseException as error:  # such as the grader's interrupt
            self.note_error(error)

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        return {}  # for a history that nobody reads, at a fifth of a second each

    def _tee(self, channel: str) -> Any:
        return nullcontext()  # the same history would keep all that is printed

    def ask_exit(self) -> None:
        raise SystemExit

    def system(self, command: str) -> None:
        """Run `!command` on a pipe: the sandbox has no terminals."""
        with subprocess.Popen(
            self.var_expand(command, depth=1),
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdout
            while block := process.stdout.read(2**16):
                sys.stderr.write(block.decode(errors="replace"))
        self.user_ns["_exit_code"] = process.returncode

    def init_virtualenv(self) -> None:
        pass


def warm_shell() -> None:
    """Build the shell, which starts no thread and so can be inherited by every forked kernel."""
    config = Config()
    config.HistoryManager.enabled = False
    shell = Shell.instance(config=config)
    assert shell.display_formatter
    shell.display_formatter.active_types = ["text/plain"]
    adapt_magics(shell)


def hand_output_to_probe() -> None:
    sys.stdout, sys.stderr = active_probe().stdout, active_probe().stderr
    os.dup2(1, 2)  # from here on, what goes wrong is the notebook's, and is not for the log


def serve_directly(descriptor: int) -> None:
    """Run each line that arrives as a cell. A byte says that the shell is ready for the next."""
    os.set_inheritable(descriptor, False)
    hand_output_to_probe()
    with open(descriptor, "rb") as cells:
        while os.write(descriptor, b"."):
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            source = json.loads(cells.readline())
            signal.signal(signal.SIGINT, signal.default_int_handler)
            Shell.instance().run_cell(source, store_history=True)
