"""Reconstruction, of columns and of files."""

import json
import threading
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Literal

from . import _core, results
from .inputs import AnyPath, Columns, Loss, digi_arrays, hit_arrays, lost_of, paths_of
from .tables import Table


class Pipeline:
    """Takes hits or digis to trigger decisions. Any number of threads may call it at once."""

    def __init__(
        self, setup: _core.Setup, menu: _core.Menu | None = None, options: _core.Options | None = None
    ) -> None:
        self._pipeline = _core.Pipeline(setup, menu or _core.read_menu(), options or _core.Options())

    @property
    def description(self) -> str:
        """The back end in use."""
        return self._pipeline.description()

    def run(
        self, hits: Columns | None = None, digis: Columns | None = None, *, lost: Sequence[Loss] | None = None
    ) -> results.Result:
        """Reconstruct all of them. Columns that have the library's types and are in order of time are not copied.

        Tables from `read` and `read_all` bring what their input has `lost`. Give it for columns that you made of them.
        """
        if hits is None and digis is None:
            raise ValueError("give hits, digis or both")
        arrays = None if hits is None else hit_arrays(hits)
        events = arrays.pop("event", None) if arrays else None
        if events is not None and digis is not None:
            raise ValueError("hits beside digis need times, in the columns t and dt")
        if lost is None:
            lost = lost_of(hits, digis)
        columns, summary = self._pipeline.run(arrays, None if digis is None else digi_arrays(digis), events, lost)
        return results.Result(results.InMemory(columns), json.loads(summary))


class Fitter:
    """Fits tracks whose hits are known."""

    def __init__(self, setup: _core.Setup, options: _core.Options | None = None, *, double: bool = False) -> None:
        self._fitter = _core.Fitter(setup, options or _core.Options(), double)

    def fit(self, hits: Columns, lists: Iterable[Iterable[int]]) -> Table:
        """A row of the table `tracks` for each list of `hit_id`s, without the columns at the vertex. It needs times."""
        arrays = hit_arrays(hits)
        if "event" in arrays:
            raise ValueError("the fitter needs times, in the columns t and dt")
        ids = [[int(hit) for hit in one] for one in lists]
        columns = self._fitter.fit(arrays, ids)
        filled = {
            name: cells for name, cells in columns.items() if not name.startswith("tracks/") or len(cells) == len(ids)
        }
        return results.Result(results.InMemory(filled), {}).table("tracks")


def reconstruct(
    inputs: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    setup: AnyPath = "",
    menu: AnyPath = "",
    mapping: AnyPath = "",
    downstream: AnyPath = "",
    keep: Literal["all", "selected"] | None = None,
    formats: Sequence[Literal["csv", "hdf5"]] = ("csv",),
    options: _core.Options | None = None,
) -> results.Result:
    """Do what `fles reco` does, in constant memory, and open the result. Ctrl-C leaves an earlier result as it was."""
    if not formats or not set(formats) <= {"csv", "hdf5"}:
        raise ValueError("formats is a list with 'csv', 'hdf5' or both")
    if not str(out):
        raise ValueError("name a folder for the result")
    paths = {"out": out, "setup": setup, "menu": menu, "mapping": mapping, "downstream": downstream}
    is_given_up = threading.Event()

    def progress() -> None:
        if is_given_up.is_set():
            raise CancelledError

    # Only a main thread that waits in Python hears Ctrl-C.
    with ThreadPoolExecutor(1) as thread:
        try:
            job = thread.submit(
                _core.reconstruct, paths_of(inputs), paths, keep, list(formats), options or _core.Options(), progress
            )
            for line in job.result():
                warnings.warn(line, stacklevel=2)
        finally:
            is_given_up.set()
    return results.open(out)
