"""The tables of a result, or the truth of a simulated set."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from .derived import Stored, derived_columns
from .inputs import AnyPath
from .tables import Array, Lists, Table

if TYPE_CHECKING:
    import awkward as ak
    import pandas as pd


def as_column(cells: Array | list[str] | tuple[Array, Array]) -> Array | Lists:
    if isinstance(cells, tuple):
        return Lists(*cells)
    return np.array(cells, dtype=object) if isinstance(cells, list) else cells


class InFolder:
    def __init__(self, folder: AnyPath) -> None:
        self._reader = _core.ResultReader(folder)

    def tables(self) -> list[str]:
        return self._reader.tables()

    def columns(self, table: str) -> list[str]:
        return self._reader.columns(table)

    def read(self, table: str, columns: Sequence[str], first: int = 0, rows: int | None = None) -> Table:
        stored = self._reader.read(table, columns, first, sys.maxsize if rows is None else rows)
        return Table({name: as_column(cells) for name, cells in stored.items()})


class InMemory:
    def __init__(self, columns: Mapping[str, Array | list[str]]) -> None:
        self._tables: dict[str, Table] = {}
        for path, cells in columns.items():
            table, name = path.split("/")
            self._tables.setdefault(table, Table())[name] = as_column(cells)

    def tables(self) -> list[str]:
        return list(self._tables)

    def columns(self, table: str) -> list[str]:
        return list(self._tables[table])

    def read(self, table: str, columns: Sequence[str], first: int = 0, rows: int | None = None) -> Table:
        return Table({name: self._tables[table][name][first:][:rows] for name in columns})


class Result:
    """`fles.open()` and `Pipeline.run()` make one. `summary` has the keys of summary.json."""

    def __init__(self, stored: Stored, summary: dict[str, Any]) -> None:
        self._stored = stored
        self.summary = summary

    @property
    def tables(self) -> list[str]:
        return self._stored.tables()

    def columns(self, table: str) -> list[str]:
        own = self._stored.columns(table)
        return list(dict.fromkeys([*own, *derived_columns(self._stored, table, own)]))

    def table(self, name: str, columns: Sequence[str] | None = None, first: int = 0, rows: int | None = None) -> Table:
        """So many rows from `first` on, as NumPy arrays."""
        if first < 0 or (rows or 0) < 0:
            raise ValueError("first and rows must not be negative")
        wanted = self.columns(name) if columns is None else [columns] if isinstance(columns, str) else columns
        derived = derived_columns(self._stored, name, self._stored.columns(name))
        needs = [need for column in wanted for need in (derived[column].needs if column in derived else [column])]
        stored = self._stored.read(name, needs, first, rows)
        made = {
            column: derived[column].make(*map(stored.get, derived[column].needs))
            for column in wanted
            if column in derived
        }
        return Table({column: made[column] if column in made else stored[column] for column in wanted})

    def chunks(self, name: str, columns: Sequence[str] | None = None, rows: int = 100_000) -> Iterator[Table]:
        """A large table, so many rows at a time."""
        if rows < 1:
            raise ValueError("a chunk needs at least one row")
        first = 0
        while (chunk := self.table(name, columns, first, rows)).rows:
            yield chunk
            first += chunk.rows

    def pandas(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        return self.table(name, columns).to_pandas()

    def awkward(self, name: str, columns: Sequence[str] | None = None) -> "ak.Array":
        return self.table(name, columns).to_awkward()

    def nested(self) -> "ak.Array":
        """The events, with lists in place of the counts `tracks` and `candidates`. Those have their `daughters`."""
        candidates = self.awkward("candidates")
        if "daughters" in self.tables:
            candidates["daughters"] = grouped(self.awkward("daughters"), candidates, "candidate_id")
        events = self.awkward("events")
        events["tracks"] = grouped(self.awkward("tracks"), events, "event_id")
        events["candidates"] = grouped(candidates, events, "event_id")
        return events

    def features(self, channel: str) -> "pd.DataFrame":
        """A channel's candidates by `candidate_id`, with all variables that a model of that channel may take."""
        candidates = self.pandas("candidates").set_index("candidate_id")
        if channel not in self.summary["cut_flows"]:
            raise ValueError(f"the result has no channel {channel!r}, but {', '.join(self.summary['cut_flows'])}")
        candidates = candidates[candidates["channel"] == channel]
        daughters = self.pandas("daughters").set_index("candidate_id")
        daughters = daughters[daughters.index.isin(candidates.index)]
        events = self.pandas("events", ["event_id", "tracks", "primaries"]).set_index("event_id")
        own = [name for name in _core.candidate_variables if name != "bdt"]
        frame = candidates[["event_id", *own]].join(events, on="event_id").drop(columns="event_id")
        for number, one in daughters.groupby("daughter"):
            variables = _core.candidate_variables if (one["track_id"] == -1).all() else _core.track_variables
            frame = frame.join(one[variables].add_prefix(f"daughter{number}_"))
        return frame


def grouped(children: "ak.Array", parents: "ak.Array", key: str) -> "ak.Array":
    """For each parent, the children with its key."""
    import awkward
    import pandas

    # HDF5 of release 0.1.0 has rows in place of ids.
    if key in children.fields:
        rows = pandas.Index(parents[key].to_numpy()).get_indexer(children[key].to_numpy())
    else:
        rows = children["event_row"].to_numpy()
    order = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
    return awkward.unflatten(children[order], np.bincount(rows[order], minlength=len(parents)))


def open(folder: AnyPath) -> Result:
    """Open a result of any release and format, or the truth of a simulated set. Tables are read on demand."""
    stored = InFolder(folder)
    summary = Path(folder) / "summary.json"
    return Result(stored, json.loads(summary.read_bytes()) if summary.exists() else {})
