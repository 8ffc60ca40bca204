"""Files that appear whole or not at all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from transphrase.errors import TransphraseError


@contextmanager
def whole_file(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its name only when the block ends without an error.

    A second process that tries the same path meanwhile is refused. `durable` waits for the disk
    before the renaming, so that the file is whole after a power cut too.
    """
    if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.partial")
    file = _claim(partial, path)
    try:
        if target.exists():
            partial.chmod(target.stat().st_mode)
        yield file
        file.flush()
        if durable:
            os.fsync(file.fileno())
        partial.replace(target)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    finally:
        with suppress(OSError):  # On a full disk, closing fails as the write did.
            file.close()


def _claim(partial: Path, path: Path) -> BinaryIO:
    """Open and lock the partial file, which a killed run may have left behind."""
    try:
        file = os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), partial.stat()):
            file.truncate()
            return file
    except (BlockingIOError, PermissionError, FileNotFoundError):
        pass
    file.close()
    raise TransphraseError(f"another run is writing {path}; wait for it, or write elsewhere")
