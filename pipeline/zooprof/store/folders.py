"""A folder on a local disk or in an fsspec store, behind the few operations that zooprof needs.

Paths are relative to the folder and use `/`. Local folders go without fsspec, whose import and per-file
bookkeeping would cost more than reading the models does.
"""

import contextlib
import glob
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any

from zooprof.errors import UsageError
from zooprof.store.secrets import scrub, secrets_in, without_credentials

Location = str | os.PathLike[str]


class Folder(ABC):
    label: str
    """Its name for messages and results, without credentials."""
    root: str
    secrets: tuple[str, ...] = ()
    requests_at_once = 1

    def __repr__(self) -> str:
        return self.label

    def path(self, relative: str) -> str:
        return f"{self.root.rstrip('/')}/{relative}" if relative else self.root

    def explain(self, error: BaseException) -> str:
        """A storage error as one line that is safe to print and to store."""
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        return scrub(" ".join(cause.split()) or type(error).__name__, self.secrets)

    def read(self, relative: str) -> bytes:
        with self.open(relative) as file:
            return file.read()

    def write(self, relative: str, data: bytes) -> None:
        with self.creating(relative) as draft, open(draft, "wb") as file:
            file.write(data)

    @abstractmethod
    def open(self, relative: str) -> IO[bytes]: ...

    @abstractmethod
    def creating(self, relative: str) -> AbstractContextManager[str]:
        """A local path to write to. The file appears whole when the block ends, or not at all."""

    @abstractmethod
    def exists(self, relative: str) -> bool: ...

    @abstractmethod
    def children(self, relative: str = "") -> list[str]:
        """Names directly below a folder; none if it is missing."""

    @abstractmethod
    def sizes(self, relative: str) -> dict[str, int]:
        """Every file at any depth below a folder, by its path from there."""

    @abstractmethod
    def duplicate(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Make each second path a copy of the first, without moving the bytes where that is possible."""

    @abstractmethod
    def delete(self, relative: str) -> None:
        """Delete one file, if it exists."""

    @abstractmethod
    def remove(self, relative: str) -> None:
        """Delete a folder with all that is in it, if it exists."""


class LocalFolder(Folder):
    def __init__(self, path: str) -> None:
        self.root = self.label = os.path.abspath(os.path.expanduser(path))

    def open(self, relative: str) -> IO[bytes]:
        return open(self.path(relative), "rb", buffering=0)

    @contextmanager
    def creating(self, relative: str) -> Iterator[str]:
        target = self.path(relative)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        draft = f"{target}.{os.urandom(4).hex()}.partial"
        try:
            yield draft
            os.replace(draft, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def exists(self, relative: str) -> bool:
        return os.path.exists(self.path(relative))

    def children(self, relative: str = "") -> list[str]:
        try:
            return sorted(os.listdir(self.path(relative)))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def sizes(self, relative: str) -> dict[str, int]:
        top, sizes = self.path(relative), {}
        for folder, _, names in os.walk(top):
            for name in names:
                path = os.path.join(folder, name)
                with contextlib.suppress(FileNotFoundError):
                    sizes[path[len(top) + 1 :].replace(os.sep, "/")] = os.stat(path).st_size
        return sizes

    def duplicate(self, pairs: Iterable[tuple[str, str]]) -> None:
        for source, target in pairs:
            os.makedirs(os.path.dirname(self.path(target)), exist_ok=True)
            try:
                os.link(self.path(source), self.path(target))
            except OSError:  # FAT and some network file systems have no hard links.
                with self.creating(target) as draft:
                    shutil.copyfile(self.path(source), draft)

    def delete(self, relative: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.path(relative))

    def remove(self, relative: str) -> None:
        shutil.rmtree(self.path(relative), ignore_errors=True)


class RemoteFolder(Folder):
    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        import fsspec

        self.label, self.secrets = without_credentials(url).rstrip("/"), secrets_in(url, options)
        try:
            # Workers write behind the client's back, so a cached listing would be stale.
            self.filesystem, self.root = fsspec.url_to_fs(url, **{"use_listings_cache": False, **options})
        except ImportError as error:
            advice = "install zooprof with its [s3] extra" if url.startswith("s3") else self.explain(error)
            raise UsageError(f"{self.label}: this store needs another package: {advice}") from None
        except (ValueError, TypeError, OSError) as error:
            raise UsageError(f"{self.label}: {self.explain(error)}") from None
        if self.filesystem.async_impl:
            self.requests_at_once = 16

    def open(self, relative: str) -> IO[bytes]:
        return self.filesystem.open(self.path(relative), "rb")

    def read(self, relative: str) -> bytes:
        return self.filesystem.cat_file(self.path(relative))

    @contextmanager
    def creating(self, relative: str) -> Iterator[str]:
        with tempfile.TemporaryDirectory(prefix="zooprof-") as scratch:
            yield f"{scratch}/draft"
            self._make_parent(relative)
            self.filesystem.put_file(f"{scratch}/draft", self.path(relative))

    def _make_parent(self, relative: str) -> None:
        # The asynchronous stores are object stores: they have no folders, and would try to make the bucket.
        if not self.filesystem.async_impl:
            self.filesystem.makedirs(self.path(relative).rpartition("/")[0], exist_ok=True)

    def exists(self, relative: str) -> bool:
        # fsspec's own `exists` turns any error into False, which would make a published run look unfinished.
        try:
            self.filesystem.info(self.path(relative))
        except FileNotFoundError:
            return False
        return True

    def children(self, relative: str = "") -> list[str]:
        try:
            paths = self.filesystem.ls(self.path(relative), detail=False)
        except FileNotFoundError:
            return []
        return sorted({path.rstrip("/").rpartition("/")[2] for path in paths if path != self.path(relative)})

    def sizes(self, relative: str) -> dict[str, int]:
        top = self.path(relative)
        found = self.filesystem.find(top, detail=True)
        return {path[len(top) + 1 :]: info["size"] for path, info in found.items() if info["type"] == "file"}

    def duplicate(self, pairs: Iterable[tuple[str, str]]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        def copy(pair: tuple[str, str]) -> None:
            self._make_parent(pair[1])
            self.filesystem.cp_file(*map(self.path, pair))

        with ThreadPoolExecutor(self.requests_at_once) as pool:
            list(pool.map(copy, pairs))

    def delete(self, relative: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.rm_file(self.path(relative))

    def remove(self, relative: str) -> None:
        # Escaped, because fsspec would take a `*` or `[` in OUT for a pattern and delete its neighbours.
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.rm(glob.escape(self.path(relative)), recursive=True)


def open_folder(location: Location | Folder, options: Mapping[str, Any] | None = None) -> Folder:
    if isinstance(location, Folder):
        return location
    text = os.fspath(location).removeprefix("file://")
    return RemoteFolder(text, options or {}) if "://" in text else LocalFolder(text)
