"""Confines the calling process for good. Linux only, and before any thread starts.

docs/sandbox.md says what this stops and what it does not.
"""

import errno
import os
import resource
import signal
import socket
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import landlockpy
import psutil
import pyprctl
from landlockpy import AccessFS, Scope

from grader.kernel.spec import RunFolder, RunSpec

SYSTEM_PATHS = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/usr/local/bin", "/usr/local/lib", "/usr/local/share", "/etc/alternatives", "/etc/fonts"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types", "/etc/os-release", "/etc/ssl/certs"),
    "/etc/debian_version",  # pip fails without it
    *("/dev/random", "/dev/urandom", "/dev/zero", "/sys/devices/system/cpu"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/self", "/proc/stat"),
)
READ_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE
FIRST_UID, UID_COUNT = 50_000, 10_000  # low enough to be mapped in a container
THREADS_PER_PROCESS = 4

REFUSED_CALLS = (
    *("io_uring_setup", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "bpf"),
    *("open_by_handle_at", "unshare", "setns", "keyctl", "add_key", "request_key"),
    *("memfd_create", "shmget", "shmat", "shmctl", "msgget", "msgctl", "semget", "semctl"),
    *("msgsnd", "msgrcv", "semop", "semtimedop", "mq_open", "mq_unlink"),
    *("ioprio_set", "fallocate", "perf_event_open", "file_setattr"),
)
# These succeed and do nothing, as honest code makes them in passing (shutil.copy, Popen).
# Landlock does not govern a file's metadata, and one process group lets one signal end them all.
IGNORED_CALLS = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "utimensat", "futimesat", "setxattr", "lsetxattr", "fsetxattr"),
    *("setxattrat", "removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
    *("setsid", "setpgid", "setpriority"),
    *("sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr"),
)
# An older libseccomp cannot name these. Calls this new have one number on every architecture.
NEW_CALLS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}


def confine(spec: RunSpec, folder: RunFolder, libraries: list[Path]) -> None:
    _limit_resources(spec)
    if spec.isolation == "none":
        pyprctl.set_pdeathsig(signal.SIGKILL)
        return
    abi = landlockpy.abi_version() if spec.isolation == "landlock" else 0
    ruleset = _file_rules(spec, folder, libraries) if abi else None
    tasks = spec.processes * THREADS_PER_PROCESS
    if not _become_unprivileged(folder, libraries, landlock=bool(abi)):
        # The limit counts this user's threads everywhere; the machine's total bounds them.
        tasks += int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    _lower(resource.RLIMIT_NPROC, tasks)
    pyprctl.set_pdeathsig(signal.SIGKILL)  # a change of user clears it
    pyprctl.set_no_new_privs()
    if ruleset:
        _filter_system_calls(abi)
        with ruleset:
            ruleset.restrict()
    else:
        # The user of its own is the barrier. Some container runtimes have no seccomp to add.
        with suppress(OSError, RuntimeError):
            _filter_system_calls(abi)


def _lower(limit: int, value: int) -> None:
    _, hard = resource.getrlimit(limit)
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def limit_memory(more: int) -> None:
    # RLIMIT_AS would count mapped libraries. The margin is for thread stacks, which lie unused.
    _lower(resource.RLIMIT_DATA, psutil.Process().memory_info().data + more + 2**27)


def _limit_resources(spec: RunSpec) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, spec.file_size)
    limit_memory(spec.memory)
    with suppress(OSError):  # where memory runs out, the kernel goes before the grader does
        Path("/proc/self/oom_score_adj").write_text("1000")


def _file_rules(spec: RunSpec, folder: RunFolder, libraries: list[Path]) -> landlockpy.Ruleset:
    ruleset = landlockpy.Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    hidden = [os.path.realpath(path) for path in spec.hidden]
    # An editable install makes a checkout look like a library, history and tests included.
    libraries = [each for each in libraries if not (each / "grader").is_dir() or _installs(each)]
    programs = [
        Path(prefix, name)
        for prefix in {sys.prefix, sys.base_prefix}
        for name in ("bin", "lib", "pyvenv.cfg")
    ]
    for root in {path.resolve() for path in (*map(Path, SYSTEM_PATHS), *libraries, *programs)}:
        for path in _all_except(str(root), hidden):
            with suppress(FileNotFoundError, PermissionError):
                listing = AccessFS.READ_DIR if os.path.isdir(path) else AccessFS.NONE
                ruleset.allow_path(path, READ_FILE | listing)
    for library in libraries:  # `import` lists these folders, even where a part is hidden
        ruleset.allow_path(library, AccessFS.READ_DIR)
    ruleset.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
    ruleset.allow_path(folder.text, AccessFS.READ_FILE)
    ruleset.allow_path(folder.sockets, AccessFS.MAKE_SOCK)
    ruleset.allow_path(
        folder.home, ruleset.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
    )
    return ruleset


def _installs(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _all_except(path: str, hidden: list[str]) -> Iterator[str]:
    """Landlock can only allow, so a folder that holds a secret is allowed child by child."""
    if path in hidden:
        return
    inside = [secret for secret in hidden if secret.startswith(path + os.sep)]
    if not inside:
        yield path
        return
    for child in os.scandir(path):
        if not child.is_symlink():
            yield from _all_except(child.path, inside)


def _become_unprivileged(folder: RunFolder, libraries: list[Path], landlock: bool) -> bool:
    """Drop every privilege, and say whether the process now has a user of its own."""
    state = pyprctl.CapState.get_current()
    kept: set[pyprctl.Cap] = set()
    changed = os.geteuid() == 0 and _hand_over(folder, uid := FIRST_UID + os.getpid() % UID_COUNT)
    if changed:
        if landlock and not all(map(_open_to_others, [*libraries, folder.root])):
            # Python lives in a closed folder, such as root's home. Landlock still bounds access.
            passes = (pyprctl.Cap.DAC_READ_SEARCH, pyprctl.Cap.DAC_OVERRIDE)
            kept = set([cap for cap in passes if cap in state.permitted][:1])
        pyprctl.set_keepcaps(True)
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
    elif not landlock:
        raise PermissionError("cannot isolate: there is no Landlock, and no other user to become")
    pyprctl.CapState(effective=kept, permitted=kept, inheritable=kept).set_current()
    pyprctl.cap_ambient.add(*kept)
    return changed


def _hand_over(folder: RunFolder, uid: int) -> bool:
    try:
        for path in (folder.sockets, folder.home, *folder.home.rglob("*")):
            os.lchown(path, uid, uid)
    except OSError:  # root of a user namespace that maps no other user
        return False
    return True


def _open_to_others(path: Path) -> bool:
    return all(each.stat().st_mode & stat.S_IXOTH for each in (path, *path.resolve().parents))


def _filter_system_calls(landlock_abi: int) -> None:
    import pyseccomp as seccomp  # raises without libseccomp, where --trust must still work

    rules = seccomp.SyscallFilter(seccomp.ALLOW)

    def refuse(call: str, *when: seccomp.Arg, error: int = errno.EPERM) -> None:
        number = NEW_CALLS.get(call) or seccomp.resolve_syscall(seccomp.Arch.NATIVE, call)
        if number >= 0:  # else this architecture has no such call
            rules.add_rule(seccomp.ERRNO(error), number, *when)

    for call in REFUSED_CALLS:
        refuse(call)
    for call in IGNORED_CALLS:
        refuse(call, error=0)
    refuse("socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    refuse("prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    # What older versions of Landlock leave open.
    if landlock_abi < 9:  # other programs' Unix sockets
        refuse("connect")
        for call in ("socket", "socketpair"):
            refuse(call, seccomp.Arg(1, seccomp.MASKED_EQ, 0xE, socket.SOCK_DGRAM))
    if landlock_abi < 6:  # signals
        for call in ("kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"):
            refuse(call, seccomp.Arg(0, seccomp.NE, os.getpid()))
        for call in ("tkill", "pidfd_send_signal"):
            refuse(call)
        # F_SETOWN, F_SETOWN_EX, FIOSETOWN and SIOCSPGRP, which aim SIGIO
        for call, request in (("fcntl", 8), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902)):
            refuse(call, seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, request))
    if landlock_abi < 3:  # truncating a file by its name, or by opening it without write access
        refuse("truncate")
        refuse("openat2", error=errno.ENOSYS)
        for call, flags in (("open", 1), ("openat", 2)):
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                mask = os.O_ACCMODE | os.O_TRUNC
                refuse(call, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, mode | os.O_TRUNC))
    rules.load()
