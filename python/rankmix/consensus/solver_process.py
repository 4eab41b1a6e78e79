"""Runs Kemeny's integer programs in a child process, because HiGHS cannot be interrupted."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

from rankmix import _core

SCRIPT = Path(__file__).with_name("integer_program.py")


def close_gaps(search: _core.KemenySearch, end: float) -> str:
    """Give `search` what HiGHS finds before the monotonic clock reaches `end`.

    Returns why HiGHS could not be run, or the empty string.
    """
    found = ((index, search.program(index)) for index, _ in search.unproven())
    programs = [(index, program) for index, program in found if program]
    if not programs:
        return ""
    try:
        output, fault = _run(pickle.dumps((time.time() + end - time.monotonic(), programs)), end)
    except OSError as error:
        output, fault = b"", str(error)
    answers = io.BytesIO(output)
    # The last answer of a child that was killed may be cut short.
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            search.conclude(*pickle.load(answers))
    return f"the integer program could not be run ({fault})" if fault else ""


def _run(request: bytes, end: float) -> tuple[bytes, str]:
    """Return what the child wrote before it ended or was killed, and why it failed, if it did."""
    if not sys.executable or getattr(sys, "frozen", False):
        return b"", "this application has no Python interpreter to start"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command, pipe = [sys.executable, "-P", str(SCRIPT)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as child:
        try:
            # The platform's timers overflow at about 24 days.
            left = end - time.monotonic()
            output, errors = child.communicate(request, left if left < 2e6 else None)
        except subprocess.TimeoutExpired:
            child.kill()
            return child.communicate()[0], ""
        finally:
            child.kill()
    if not child.returncode:
        return output, ""
    lines = errors.decode(errors="replace").strip().splitlines()
    return output, lines[-1] if lines else f"exit status {child.returncode}"
