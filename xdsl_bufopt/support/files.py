"""Reads a command's input, and writes a file so that a failure leaves it as it was."""

import errno
import os
import stat
import sys
from contextlib import suppress

from xdsl_bufopt.support.errors import BufoptError


def read_text(path: str) -> str:
    """`-` is standard input. Bytes that are not UTF-8 are kept, as surrogates."""
    try:
        if path == "-":
            return sys.stdin.buffer.read().decode(errors="surrogateescape")
        with open(path, "rb") as file:
            return file.read().decode(errors="surrogateescape")
    except OSError as error:
        raise BufoptError(f"cannot read {path}: {error.strerror}") from None


def is_stream(path: str) -> bool:
    """Whether the path is a device, a pipe or an open descriptor, which cannot be replaced."""
    folder = os.path.realpath(os.path.dirname(path))
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return is_special or folder in ("/dev", os.path.realpath("/dev/fd"))


def write_whole(path: str, data: bytes) -> None:
    """Keeps an existing file's links, owner and permissions. An `OSError` names `path`."""
    try:
        if is_stream(path):
            with open(path, "wb") as stream:
                stream.write(data)
        elif not os.path.exists(path):
            _replace(path, data, None)
        elif not _try_replacing(path, data):
            _overwrite(path, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _try_replacing(path: str, data: bytes) -> bool:
    # A rename would also replace a read-only file.
    open(path, "ab").close()
    if (old := os.stat(path)).st_nlink > 1:
        return False
    try:
        _replace(path, data, old)
    except OSError as error:
        # The folder is read-only, or the file is another user's or is a mount point.
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY):
            return False
        raise
    return True


def _replace(path: str, data: bytes, old: os.stat_result | None) -> None:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if old is not None:
                if hasattr(os, "chown"):
                    os.chown(draft, old.st_uid, old.st_gid)
                os.chmod(draft, stat.S_IMODE(old.st_mode))
            file.write(data)
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)


def _overwrite(path: str, data: bytes) -> None:
    """Writes the part past the old end first, so that a full disk shows before anything is lost."""
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            file.write(data[size:])
    except BaseException:
        os.truncate(path, size)
        raise
    with open(path, "r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))
