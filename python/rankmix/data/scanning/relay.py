"""Getting work done by a forked worker, in which polars would hang.

A forked child inherits polars' thread pool without its threads. So the worker gets its task as
bytes, and passes them to a fresh interpreter that it starts once, and that ends when it does.
"""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import signal
import subprocess
import sys
from multiprocessing.connection import Connection, Pipe

from rankmix.errors import RankmixError


def call(task: bytes) -> object:
    """Return the outcome of a pickled function, to be unpickled by whoever receives it."""
    line = _helper(os.getpid())[0]
    try:
        line.send_bytes(task)
        return _Pickled(line.recv_bytes())
    except BaseException as error:
        # An answer that came late would be taken for the next task's.
        line.close()
        _helper.cache_clear()
        if isinstance(error, EOFError | OSError):
            raise RankmixError(
                "a worker of the scan died; if memory ran out, give a smaller batch_size"
            ) from None
        raise


class _Pickled:
    """Bytes that arrive in another process as the object that they hold."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return pickle.loads, (self._data,)


@functools.cache
def _helper(_owner: int) -> tuple[Connection, subprocess.Popen[bytes]]:
    """Start the interpreter that serves the process of this id."""
    ours, theirs = Pipe()
    with theirs:
        number = theirs.fileno()
        code = f"import {__name__} as relay; relay.serve({number})"
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", "-c", code]
        return ours, subprocess.Popen(command, pass_fds=[number], env=environment)


def serve(descriptor: int) -> None:
    """Answer each task with its result or its exception, until the worker hangs up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with Connection(descriptor) as line, contextlib.suppress(EOFError, ConnectionError):
        while True:
            task = line.recv_bytes()
            try:
                outcome = pickle.loads(task)()
            except Exception as error:
                outcome = error
            line.send(outcome)
