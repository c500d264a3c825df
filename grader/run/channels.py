"""The two ways in which cells reach a kernel. Both end in the same shell."""

import asyncio
import json
import socket
from typing import Protocol


class Channel(Protocol):
    connection: dict[str, str | int]  # Jupyter's, for the kernel's spec
    descriptors: tuple[int, ...]  # for the kernel to inherit

    async def connect(self) -> None: ...

    async def execute(self, source: str) -> None: ...

    def close(self) -> None: ...


class DirectChannel:
    """A line for each cell and a byte for each reply, which spares a rerun Jupyter's start."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair()
        self._ours.setblocking(False)
        self.connection: dict[str, str | int] = {}
        self.descriptors: tuple[int, ...] = (self._theirs.fileno(),)

    async def connect(self) -> None:
        self._theirs.close()
        await self._reply()

    async def execute(self, source: str) -> None:
        line = json.dumps(source).encode() + b"\n"
        await asyncio.get_running_loop().sock_sendall(self._ours, line)
        await self._reply()

    def close(self) -> None:
        self._ours.close()
        self._theirs.close()

    async def _reply(self) -> None:
        if not await asyncio.get_running_loop().sock_recv(self._ours, 1):
            raise EOFError
