"""The backup file: a data folder as a gzipped tar, whose own checksum shows any damage."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from spanloom_core.errors import InvalidInputError, SpanloomError

LABEL = "spanloom-backup"  # the first member; it holds the time
BLOCK_BYTES = 1024 * 1024


@contextmanager
def packing(path: Path) -> Iterator[tarfile.TarFile]:
    """The file appears only once it is whole, and only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as drafts:
        draft = Path(drafts, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with (
                gzip.GzipFile(fileobj=file, mode="wb", compresslevel=0) as zipped,  # parts and packs are compressed
                tarfile.open(fileobj=zipped, mode="w") as archive,
            ):
                add_text(archive, LABEL, f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC")
                yield archive
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def add_text(archive: tarfile.TarFile, name: str, text: str) -> None:
    content = text.encode()
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(content), 0o600
    archive.addfile(member, io.BytesIO(content))


def unpack(path: Path, folder: Path) -> str:
    """Returns when the backup was taken. If it fails, the folder stays empty."""
    try:
        with path.open("rb") as file:
            folder.mkdir(parents=True, exist_ok=True)
            if any(entry.name != "lost+found" for entry in folder.iterdir()):
                raise InvalidInputError(f"{folder} is in use or not empty. Name a new folder with --data-dir.")
            folder.chmod(0o700)
            return _unpack_whole(file, folder)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise InvalidInputError(f"{path} is damaged, or is not a backup of Spanloom. Nothing was restored.") from None
    except OSError as error:
        raise SpanloomError(f"Cannot restore: {error.strerror} ({error.filename or folder}).") from None


def _unpack_whole(file: io.BufferedReader, folder: Path) -> str:
    draft = folder / ".restoring"
    draft.mkdir()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as zipped, tarfile.open(fileobj=zipped, mode="r|") as archive:
            if (first := archive.next()) is None or first.name != LABEL:
                raise tarfile.ReadError
            archive.extractall(draft, filter="data")  # which refuses to write or link outside the folder
            while zipped.read(BLOCK_BYTES):  # the checksum is at the very end
                pass
        taken_at = (draft / LABEL).read_text(encoding="utf-8")
        (draft / LABEL).unlink()
        for entry in list(draft.iterdir()):
            entry.rename(folder / entry.name)
        return taken_at
    finally:
        shutil.rmtree(draft)
