"""The shell as a Jupyter kernel, less all that the grader does not listen to."""

import sys
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import ipykernel.debugger  # or else each forked kernel would load it
import zmq
from ipykernel.iostream import IOPubThread
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from traitlets import Float, Type
from traitlets.config import Config

from grader.kernel.process.shell import Shell, hand_output_to_probe
from grader.kernel.spec import RunSpec


class Kernel(IPythonKernel):
    shell_class = Type(Shell)
    _execute_sleep = Float(0)  # it waits for output, and none is sent

    def __init__(self, **options: Any) -> None:
        # It lists every module for the debugger, and so would copy 6 MB of the server's pages.
        without_modules = SimpleNamespace(**vars(sys) | {"modules": {}})
        with patch.object(ipykernel.ipkernel, "sys", without_modules):
            super().__init__(**options)

    # The grader listens only for the end of a cell, and each message costs both sides.
    def _publish_execute_input(self, *_: Any, **__: Any) -> None:
        pass

    def _publish_status(self, status: str, *args: Any, **kwargs: Any) -> None:
        if status != "busy":
            super()._publish_status(status, *args, **kwargs)

    async def do_execute(self, code: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        await super().do_execute(code, silent=False, store_history=True)
        return {"status": "ok", "execution_count": self.execution_count}


class App(IPKernelApp):
    """The kernel application, less its files, its heartbeat and its output streams."""

    def _skipped(self, *_: Any, **__: Any) -> None:
        pass

    init_connection_file = write_connection_file = log_connection_info = _skipped
    init_heartbeat = init_gui_pylab = init_extensions = init_code = _skipped
    parse_command_line = load_config_file = init_pdb = init_crash_handler = _skipped

    def init_iopub(self, context: Any) -> None:
        # As ipykernel's, less the TCP port on which it hears forked children.
        self.iopub_socket = context.socket(zmq.XPUB)
        self.iopub_port = self._bind_socket(self.iopub_socket, self.iopub_port)
        self.iopub_thread = IOPubThread(self.iopub_socket, pipe=False, session=self.session)
        self.iopub_thread.start()
        self.iopub_socket = self.iopub_thread.background_socket


def serve_jupyter(spec: RunSpec) -> None:
    connection = dict(spec.connection)
    config = Config({"Session": {"key": str(connection.pop("key")).encode()}})
    app = App.instance(config=config, kernel_class=Kernel, outstream_class=None, **connection)
    app.profile_dir = Shell.instance().profile_dir
    app.initialize([])
    hand_output_to_probe()
    app.start()
