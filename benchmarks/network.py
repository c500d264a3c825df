"""Cuts off the network: notebooks call wget and pip, and the peers have no sandbox."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from typing import NoReturn

import psutil

from benchmarks.errors import BenchmarkError

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def restart_offline(arguments: list[str]) -> NoReturn:
    """Replace this process with Python in a new network namespace, which children inherit."""
    if unshare := shutil.which("unshare"):
        for flags in ("-n", "-rn"):
            if subprocess.run([unshare, flags, "true"], capture_output=True).returncode == 0:
                os.execv(unshare, [unshare, flags, sys.executable, *arguments])
    raise BenchmarkError("neither `unshare -n` nor `unshare -rn` works here, so nothing was run.")


def raise_loopback() -> None:
    """Jupyter reaches its kernels over loopback, which is down in a new namespace."""
    if any("up" in link.flags.split(",") for link in psutil.net_if_stats().values()):
        raise BenchmarkError("this is not a new network namespace, so nothing was run.")
    try:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    except OSError as error:
        raise BenchmarkError(f"cannot bring up loopback: {error}") from None
