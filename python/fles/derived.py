"""Columns that follow from the stored ones, so that a table has the same names from CSV, from HDF5 and in memory."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from .tables import Array, Lists, Table

SPECIES = ("e", "mu", "pi", "k", "p", "d", "t", "he3", "he4")
# The table that holds the entries of a table's lists, and their kind.
LISTS = {
    "tracks": ("track_hits", "hit"),
    "identities": ("identity_hits", "hit"),
    "rings": ("ring_hits", "hit"),
    "candidates": ("candidate_tracks", "track"),
}


class Stored(Protocol):
    def tables(self) -> list[str]: ...
    def columns(self, table: str) -> list[str]: ...
    def read(self, table: str, columns: Sequence[str], first: int = 0, rows: int | None = None) -> Table: ...


@dataclass(frozen=True)
class Derived:
    needs: tuple[str, ...]
    make: Callable[..., Array | Lists]


def names_of_bits(names: Sequence[str], bits: Array) -> Array:
    if bits.dtype == object:
        return bits
    masks, rows = np.unique(bits, return_inverse=True)
    texts = [" ".join(name for bit, name in enumerate(names) if int(mask) >> bit & 1) for mask in masks]
    return np.array(texts, dtype=object)[rows]


def lists_in(stored: Stored, table: str, column: str, firsts: Array, counts: Array) -> Lists:
    counts = counts.astype(np.int64)
    offsets = np.concatenate(([0], np.cumsum(counts)))
    begin, end = (int(firsts.min()), int((firsts + counts).max())) if len(counts) else (0, 0)
    values = stored.read(table, [column], begin, end - begin)[column].view(np.int64)
    return Lists(values[np.repeat(firsts - begin - offsets[:-1], counts) + np.arange(offsets[-1])], offsets)


def derived_columns(stored: Stored, table: str, own: Collection[str]) -> dict[str, Derived]:
    found = {}
    for name in own:
        if name.endswith("_fraction") and (time := name.removesuffix("_fraction")) + "_ns" in own:
            found[time] = Derived((time + "_ns", name), lambda ns, fraction: ns + fraction.astype(np.float64))
        part = name[4 : 4 + (len(name) - 5) // 2]
        if name == f"cov_{part}_{part}":
            found[f"sigma_{part}"] = Derived((name,), np.sqrt)
    if "species" in own:
        found["species"] = Derived(("species",), partial(names_of_bits, SPECIES))
    if "channel_row" in own:
        found["channel"] = Derived(("channel_row",), stored.read("channels", ["name"])["name"].take)
    if table == "events" and "lines" not in own:
        found["lines"] = Derived(("triggers",), partial(names_of_bits, stored.read("lines", ["name"])["name"]))
        found |= {f"cov_{a}{b}": Derived((f"cov_{a}_{b}",), np.asarray) for a, b in ("xy", "xz", "yz")}
    entries, kind = LISTS.get(table, ("", ""))
    if f"first_{kind}" in own and f"{kind}_id" in stored.columns(entries):
        found[f"{kind}_ids"] = Derived(
            (f"first_{kind}", f"{kind}_count"), partial(lists_in, stored, entries, f"{kind}_id")
        )
    return found
