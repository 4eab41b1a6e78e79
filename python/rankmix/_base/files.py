"""Writing files so that a failure leaves nothing half-written."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rankmix.errors import RankmixError


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, and move it to `path` only if the block succeeds.

    A link is written through, a file keeps its permissions, and a device or a pipe is written
    directly.
    """
    try:
        if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
            yield Path(path)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".rankmix-{os.urandom(6).hex()}{target.suffix}")
        draft.touch(exist_ok=False)
        try:
            yield draft
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RankmixError(
            f"cannot write {os.fspath(path)}: {error.strerror or error}; choose another path"
        ) from error
