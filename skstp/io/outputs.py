"""The rule for output folders, which every command and every writer of a folder follows.

- Overwriting replaces only what skstp wrote and nobody has changed since, as the folder's `RunRecord` tells.
  Anything else is spared. If it is in the way, the run is refused before it starts, with the name of the file.
- What may be an earlier release's has no checksums, so it is moved aside and never deleted.
- An input is never replaced, and `without_results` keeps results from being taken for input.
- One run at a time writes to a folder. The system frees the lock of a run that is killed, and the next run clears
  away its hidden files.

`OutputFolder` is for a command, whose files may lie among the user's. `whole_folder` is for a format that is a folder.
"""

import os
import re
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from skstp.io.atomic import check_not_input, find_input
from skstp.io.run_record import RECORD, Entry, RunRecord, files_below, find_change

_ASIDE = "skstp-replaced"
_OUR_FOLDERS = re.compile(rf"unfinished-[0-9a-f]{{16}}|(.+\.)?{_ASIDE}-\d+|labels-libsvx")
# The first release kept no record of ``skstp segment``, whose video is known by the labels beside it.
_SEGMENT_LABELS = "labels.npy", "labels-libsvx", "hierarchy.npz"


def is_our_folder(path: Path) -> bool:
    """Return whether all of a folder is one result, an unfinished run, or results that were moved aside."""
    return path.is_dir() and bool(_OUR_FOLDERS.fullmatch(path.name) or RunRecord.read(path).whole)


def without_results(paths: Iterable[Path]) -> list[Path]:
    """Return the files and folders that skstp did not write, and that a search for videos may therefore take.

    A command's output folder is not itself a result, as it may hold the user's videos too: ask of each thing in it.
    """
    record_of = cache(RunRecord.read)

    def is_result(path: Path) -> bool:
        with suppress(ValueError, OSError):  # a record that cannot be read claims nothing
            if is_our_folder(path):
                return True
            if entry := record_of(path.parent).entries.get(path.name):
                return path.is_dir() or entry.sha256 is None or not find_change(path, entry)
            return path.stem == "supervoxels" and any(path.with_name(name).exists() for name in _SEGMENT_LABELS)
        return False

    return [path for path in paths if not is_result(Path(os.path.realpath(path)) if path.is_symlink() else path)]


@contextmanager
def _scratch(stem: Path, folder: Path, wait: bool) -> Iterator[tuple[Path, Path]]:
    """Lock ``folder``, and yield two empty, hidden folders named after ``stem``: for the new files, and the old."""
    from filelock import FileLock, Timeout

    lock, scratch = (stem.with_name(f"{stem.name}-{kind}") for kind in ("lock", "partial"))
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, timeout=-1 if wait else 0))
        except Timeout:
            raise FileExistsError(f"{folder} is in use by another run. Wait for it, or write somewhere else.") from None
        try:
            if scratch.exists():
                shutil.rmtree(scratch)
            for name in ("new", "old"):
                (scratch / name).mkdir(parents=True)
            yield scratch / "new", scratch / "old"
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # on Windows an open file stays, and filelock removes it on release
                lock.unlink()


def _check_is_folder(path: Path) -> None:
    if os.path.lexists(path) and not path.is_dir():
        raise FileExistsError(f"{path} is a file, and a folder is to be written. Choose another name.")


def _refusal(change: str) -> FileExistsError:
    return FileExistsError(f"{change}, so it is never overwritten. Move it away, or write somewhere else.")


def _free_name(stem: Path) -> Path:
    return next(path for number in count(1) if not os.path.lexists(path := Path(f"{stem}-{number}")))


def _say_moved(aside: Path) -> None:
    message = f"What was in the way had no checksums to show that it is an unchanged result, so it is kept in {aside}."
    warnings.warn(message, stacklevel=2)


class _Plan(NamedTuple):
    """The names of the writer's earlier run, and those that this run keeps as its own, deletes, or moves aside."""

    record: RunRecord
    earlier: list[str]
    keep: list[str]
    delete: list[str]
    set_aside: list[str]


@dataclass(frozen=True)
class OutputFolder:
    """A folder into which a command writes some files and sub-folders.

    Parameters
    ----------
    path : Path
    writer : str
        The command's name. Several commands may share a folder.
    names : sequence of str
        The files and sub-folders that the run gives.
    overwrite : bool
        Whether to replace earlier results.
    inputs : sequence
        The paths and `Video` handles that the run reads: videos, labels, a saved pipeline. None is allowed.
    settings : dict, optional
        All that the files depend on, as JSON. With them the writer's files belong together: the same settings only
        add what is missing, and overwriting also removes the earlier files that are not among ``names``. The
        record then also says where the `Video` among ``inputs`` lies, so that ``skstp export`` finds it.
    moves_unrecorded : bool
        Whether overwriting moves aside those of ``names`` that the record does not know, and is not refused. It is for
        the commands whose earlier results may have no record.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     with OutputFolder(Path(folder), "evaluate", ["index.html"], overwrite=False).writing() as new:
    ...         _ = (new / "index.html").write_text("the report")
    ...     sorted(os.listdir(folder))
    ['index.html', 'skstp-run.json']
    """

    path: Path
    writer: str
    names: Sequence[str]
    overwrite: bool
    inputs: Sequence[Any] = ()
    settings: dict[str, Any] | None = None
    moves_unrecorded: bool = False

    def check(self) -> list[str]:
        """Refuse the run if it may not write, and return the names that it must write. This changes and locks nothing.

        Workers that share a folder on purpose call this before their work, and ``writing(wait=True)`` after it.
        """
        keep = self._plan().keep
        return [name for name in self.names if name not in keep]

    @contextmanager
    def writing(self, *, wait: bool = False, then: Callable[[], None] = lambda: None) -> Iterator[Path]:
        """Lock and check the folder, and yield an empty one whose contents move into it if the block succeeds.

        A folder that is in use is refused, unless ``wait`` is set. ``then`` is called after the move, under the lock.
        """
        _check_is_folder(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        with _scratch(self.path / ".skstp", self.path, wait) as (new, old):
            self.check()
            yield new
            self._publish(new, old)
            then()

    def _plan(self) -> _Plan:
        _check_is_folder(self.path)
        record = RunRecord.read(self.path)
        if record.whole:
            raise FileExistsError(f"{self.path} is one export, which takes no other files. Choose another --output.")
        earlier = [name for name, entry in record.entries.items() if self.settings and entry.writer == self.writer]
        if self.settings and record.settings and record.entries and not earlier:  # A record has room for one run.
            raise FileExistsError(f"{self.path} holds the tubes of another command. Choose another --output.")
        plan = _Plan(record, earlier, [] if self.overwrite else earlier, [], [])
        if plan.keep and self.settings and record.settings != self.settings:
            keys = self.settings | record.settings
            changed = [key for key in keys if record.settings.get(key) != self.settings.get(key)]
            origin = f"another run (it differs in: {', '.join(changed)})"
            origin = f"skstp {record.settings.get('skstp')}, another release" if "skstp" in changed else origin
            raise FileExistsError(
                f"{self.path} holds the results of {origin}. Choose another --output, or pass --overwrite."
            )
        for name in dict.fromkeys([*self.names, *earlier]):
            if name not in plan.keep and os.path.lexists(self.path / name):
                self._make_way(name, plan)
        return plan

    def _make_way(self, name: str, plan: _Plan) -> None:
        """Decide on something that exists, and is either in the way or left from the run that is being replaced."""
        path, entry, in_the_way = self.path / name, plan.record.entries.get(name), name in self.names
        if in_the_way:
            check_not_input(path, self.inputs)
        elif find_input(path, self.inputs):
            return
        if entry.sha256 is None if entry else self.moves_unrecorded:
            plan.set_aside.append(name)
        elif not (change := find_change(path, entry)):
            plan.delete.append(name)
        elif in_the_way:
            raise _refusal(change)
        if not self.overwrite:
            raise FileExistsError(f"{path} exists. Choose another --output, or pass --overwrite.")

    def _place_of_video(self) -> str | None:
        """Return the way from the folder to the video, which holds when the two are moved together."""
        if (video := next((each for each in self.inputs if hasattr(each, "source")), None)) is None:
            return None
        path = Path(video.name).expanduser().absolute()
        path = path.parent.resolve() / path.name  # A link keeps the name that the user gave it.
        with suppress(ValueError):  # No way leads from one drive to another on Windows.
            path = Path(os.path.relpath(path, self.path.resolve()))
        return path.as_posix()

    def _publish(self, new: Path, old: Path) -> None:
        """Take the old files out, record the new ones, and bring them in. After any step, the record is true."""
        entries = {path.name: Entry.of(path, self.writer) for path in sorted(new.iterdir())}
        if strays := entries.keys() - self.names:
            raise RuntimeError(f"{self.writer} wrote {sorted(strays)}, which it had not announced.")
        record, earlier, keep, delete, set_aside = self._plan()  # anew, as the user may have been at work meanwhile
        if not (entries := {name: entry for name, entry in entries.items() if name not in keep}):
            return
        aside = _free_name(self.path / _ASIDE)
        for name in set_aside:
            aside.mkdir(exist_ok=True)
            (self.path / name).rename(aside / name)
        for name in delete:
            (self.path / name).rename(old / name)
        stay = {
            name: entry._replace(writer=None) if name in earlier and name not in keep else entry
            for name, entry in record.entries.items()
            if name not in (*delete, *set_aside)
        }
        video = self._place_of_video() if self.settings else record.video
        RunRecord(stay | entries, self.settings or record.settings, video=video).write(new)
        for name in (RECORD, *entries):
            (new / name).replace(self.path / name)
        if set_aside:
            _say_moved(aside)


def _check_whole(path: Path, overwrite: bool, inputs: Sequence[Any], is_unrecorded: Callable[[Path], bool]) -> bool:
    """Refuse to replace a folder unless the rule allows it, and return whether it must be moved aside."""
    _check_is_folder(path)
    if not path.exists() or not files_below(path):
        return False
    check_not_input(path, inputs)
    record = RunRecord.read(path)
    if not (set_aside := not record.whole and is_unrecorded(path)):
        for name in dict.fromkeys(name.partition("/")[0] for name in files_below(path)):
            if name != RECORD and (change := find_change(path / name, record.entries.get(name))):
                raise _refusal(change)
        if not record.whole:
            raise FileExistsError(f"{path} holds the results of a command. Choose another name.")
    if not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    return set_aside


@contextmanager
def whole_folder(
    path: Path,
    writer: str,
    *,
    overwrite: bool,
    inputs: Sequence[Any] = (),
    is_unrecorded: Callable[[Path], bool] = lambda _: False,
) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of ``path`` if the block succeeds.

    All that the old folder holds goes, so a writer must itself refuse to drop what it cannot make again, such as
    the images of a dataset when it has no video.

    Parameters
    ----------
    path : Path
    writer : str
        The format's name.
    overwrite, inputs
        As in `OutputFolder`.
    is_unrecorded : callable
        Whether a folder with no record looks like the work of a release which kept none. Overwriting moves such a
        folder aside, where it would otherwise be refused.
    """
    _check_is_folder(path)
    target = path.resolve()  # a link to a folder stays, and leads to the new one
    path = target if path.is_symlink() else path
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(target.with_name(f".{target.name}.skstp"), path, wait=False) as (new, old):
        if (target / ".skstp-lock").exists():  # a command is at work there, or was killed and left its hidden files
            with _scratch(target / ".skstp", path, wait=False):
                pass
        _check_whole(path, overwrite, inputs, is_unrecorded)
        yield new
        RunRecord({child.name: Entry.of(child, writer) for child in new.iterdir()}, whole=True).write(new)
        set_aside = _check_whole(path, overwrite, inputs, is_unrecorded)
        away = _free_name(Path(f"{target}.{_ASIDE}"))  # not among the hidden files, which would be lost after a kill
        try:
            if target.exists():
                target.rename(away)
            new.rename(target)
        finally:
            if away.exists() and not target.exists():
                away.rename(target)
        if away.exists() and not set_aside:
            away.rename(old / target.name)
    if set_aside:
        _say_moved(away)
