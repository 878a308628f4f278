"""Hits and digis as columns: from files, and in the library's types."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from .tables import Array, Table, joined

AnyPath: TypeAlias = str | PathLike[str]
Columns: TypeAlias = Mapping[str, ArrayLike]

HIT_TYPES: dict[str, DTypeLike] = {
    "hit_id": np.uint64,
    "station": np.uint8,
    **dict.fromkeys(("x", "y", "z", "t_fraction", "dx", "dy", "dxy", "dt", "deposit"), np.float32),
    **dict.fromkeys(("t_ns", "front", "back"), np.int64),
    "sensor": np.int32,
}
HIT_DEFAULTS = {"dxy": 0, "front": -1, "back": -1, "deposit": 0, "sensor": -1, "t_fraction": 0}
DIGI_TYPES: dict[str, DTypeLike] = {"t_ns": np.int64, "address": np.uint32, "channel": np.uint32, "charge": np.uint16}


class Loss(NamedTuple):
    """A range of time that is not live, or a count of things that were left out."""

    begin_ns: int
    end_ns: int
    effect: str
    """One of missing, incomplete, unsearched, not_offered and count."""
    reason: str
    link: int = -1
    amount: int = 0
    """The count, or an estimate of the rows that did not come."""


class InputTable(Table):
    """Hits or digis that know what their input lacks of their time."""

    def __init__(self, columns: Mapping[str, Array], lost: Sequence[Loss]) -> None:
        super().__init__(columns)
        self.lost = lost


def lost_of(hits: Columns | None, digis: Columns | None) -> list[Loss]:
    """Both tables of one input have the same losses, which count once."""
    of_hits, of_digis = (list(table.lost) if isinstance(table, InputTable) else [] for table in (hits, digis))
    return of_hits if of_hits == of_digis else of_hits + of_digis


@dataclass
class Input:
    """All that an input has of some stretch of time. `Pipeline.run(part.hits, part.digis)` takes it."""

    hits: Table
    digis: Table | None
    losses: dict[str, int] = field(default_factory=dict)
    """What the input has lacked so far, by name."""
    lost: list[Loss] = field(default_factory=list)
    """What it lacks of this stretch, with times."""

    def __post_init__(self) -> None:
        self.hits = InputTable(self.hits, self.lost)
        if self.digis is not None:
            self.digis = InputTable(self.digis, self.lost)


def paths_of(inputs: AnyPath | Sequence[AnyPath]) -> list[AnyPath]:
    return [inputs] if isinstance(inputs, str | PathLike) else list(inputs)


def read(
    inputs: AnyPath | Sequence[AnyPath],
    setup: _core.Setup,
    *,
    mapping: AnyPath = "",
    downstream: AnyPath = "",
    rows: int = 1 << 20,
) -> Iterator[Input]:
    """Read what `fles reco` takes, about `rows` at a time and in order of time. Raw data come as digis."""
    reader = _core.InputReader(paths_of(inputs), setup, mapping, downstream)
    while taken := reader.read(rows):
        hits, digis, lost = taken
        lost_here = [Loss._make(fields) for fields in lost]
        yield Input(Table(hits), Table(digis) if reader.has_digis() else None, reader.losses(), lost_here)


def read_all(
    inputs: AnyPath | Sequence[AnyPath], setup: _core.Setup, *, mapping: AnyPath = "", downstream: AnyPath = ""
) -> Input:
    """The same in one piece, which cuts no collision apart."""
    parts = list(read(inputs, setup, mapping=mapping, downstream=downstream))
    if not parts:
        return Input(Table({name: np.empty(0, kind) for name, kind in HIT_TYPES.items()}), None)
    digis = [part.digis for part in parts if part.digis is not None]
    # A last piece that has only losses does not know whether hits come with times.
    hits = [part.hits for part in parts if part.hits.rows] or [parts[0].hits]
    lost = [loss for part in parts for loss in part.lost]
    return Input(joined(hits), joined(digis) if digis else None, parts[-1].losses, lost)


def typed(name: str, values: ArrayLike, kind: DTypeLike) -> Array:
    """The array itself if it has this type and no gaps."""
    given = np.asarray(values)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise ValueError(f"the column {name} must be a flat array of numbers")
    with np.errstate(invalid="ignore", over="ignore"):
        column = np.require(given, kind, ["C", "A"])
    if column.dtype != given.dtype and column.dtype.kind != "f" and not np.array_equal(column, given):
        raise ValueError(f"the column {name} has a value that is no {column.dtype}")
    return column


def all_typed(columns: Mapping[str, ArrayLike], types: Mapping[str, DTypeLike], what: str) -> dict[str, Array]:
    if missing := [name for name in types if name not in columns]:
        raise ValueError(f"the {what} lack the columns {', '.join(missing)}")
    arrays = {name: typed(name, columns[name], kind) for name, kind in types.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        raise ValueError(f"the {what}' columns differ in length")
    return arrays


def in_order_of(name: str, arrays: dict[str, Array]) -> dict[str, Array]:
    keys = arrays[name]
    if np.all(keys[1:] >= keys[:-1]):
        return arrays
    order = np.argsort(keys, kind="stable")
    return {name: array[order] for name, array in arrays.items()}


def split_times(times: ArrayLike) -> tuple[Array, Array]:
    given = np.asarray(times)
    if given.dtype.kind != "f":
        return given, np.zeros(given.shape, np.float32)
    whole = np.floor(given)
    fraction = (given - whole).astype(np.float32)
    return whole + (fraction == 1), np.where(fraction == 1, 0, fraction)


def hit_arrays(hits: Columns) -> dict[str, Array]:
    """In order of time; or, for hits without times, in order of their column `event`."""
    given = {name: hits[name] for name in (*HIT_TYPES, "t", "event") if name in hits}
    rows = len(np.atleast_1d(given.get("station", ())))
    types = dict(HIT_TYPES)
    if "t" in given and "t_ns" not in given:
        given["t_ns"], given["t_fraction"] = split_times(given["t"])
    if "t_ns" not in given:
        if "event" not in given:
            raise ValueError("the hits need times in t or t_ns, or else the column event")
        types["event"] = np.uint64
        given |= {"t_ns": np.zeros(rows, np.int64), "dt": np.zeros(rows, np.float32)}
    for name, value in HIT_DEFAULTS.items():
        if name not in given:
            given[name] = np.full(rows, value, types[name])
    if "hit_id" not in given:
        given["hit_id"] = np.arange(rows, dtype=np.uint64)
    arrays = all_typed(given, types, "hits")
    ids = arrays["hit_id"]
    if not np.all(ids[1:] > ids[:-1]):
        ids = np.sort(ids)
        if len(repeated := ids[1:][ids[1:] == ids[:-1]]):
            raise ValueError(f"hit_id {repeated[0]} appears twice")
    return in_order_of("event" if "event" in arrays else "t_ns", arrays)


def digi_arrays(digis: Columns) -> dict[str, Array]:
    return in_order_of("t_ns", all_typed(digis, DIGI_TYPES, "digis"))
