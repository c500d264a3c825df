"""Sends cells to a kernel through nbclient, as Jupyter would."""

import os
import secrets
from typing import Any, cast

import zmq
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.connect import write_connection_file
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete
from nbformat import NotebookNode, from_dict

from grader.kernel.spec import RunFolder

LARGEST_MESSAGE = 16_000_000  # a notebook can send what it likes
PORTS = ("shell_port", "iopub_port", "stdin_port", "control_port", "hb_port")


class JupyterChannel:
    descriptors: tuple[int, ...] = ()

    def __init__(self, folder: RunFolder) -> None:
        self.connection = _new_connection(folder)
        self._context = zmq.asyncio.Context()
        self._context.setsockopt(zmq.RECONNECT_IVL, 2)
        self._context.setsockopt(zmq.MAXMSGSIZE, LARGEST_MESSAGE)
        self._context.setsockopt(zmq.RCVHWM, 16)
        self._sockets = _Sockets(context=self._context)
        self._sockets.load_connection_info(cast(Any, self.connection))
        self._sockets.allow_stdin = False
        notebook = from_dict({"cells": [None], "metadata": {}})
        self._client = _Client(notebook, allow_errors=True, record_timing=False)
        self._client.kc = self._sockets

    async def connect(self) -> None:
        self._sockets.start_channels(stdin=False, hb=False, control=False)
        # The kernel greets each subscriber, and from then on no message is missed.
        await self._sockets.iopub_channel.get_msg()

    async def execute(self, source: str) -> None:
        cell = from_dict({"cell_type": "code", "source": source, "metadata": {}})
        await self._client.async_execute_cell(cell, 0)

    def close(self) -> None:
        self._context.destroy(linger=0)


def _new_connection(folder: RunFolder) -> dict[str, str | int]:
    key = secrets.token_hex(16)
    if os.name == "posix":
        ports = {name: number for number, name in enumerate(PORTS, 1)}
        return {"transport": "ipc", "ip": str(folder.sockets / "k"), "key": key, **ports}
    _, free = write_connection_file(str(folder.sockets / "ports.json"), ip="127.0.0.1")
    ports = {name: int(str(dict(free)[name])) for name in PORTS}
    return {"transport": "tcp", "ip": "127.0.0.1", "key": key, **ports}


class _Sockets(AsyncKernelClient):
    async def is_alive(self) -> bool:
        return True  # the watchdog knows sooner than a heartbeat would


class _Client(NotebookClient):
    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> None:
        """Keep no output: the evidence comes by file."""
        if msg["msg_type"] == "status" and msg["content"].get("execution_state") == "idle":
            raise CellExecutionComplete
