"""Columns of equal length, and their forms for pandas and Awkward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import awkward
    import pandas

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Lists:
    """A column whose row `i` has the values from `offsets[i]` up to `offsets[i + 1]`."""

    values: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        row = range(len(self))[row]
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))


class Table(dict[str, Any]):
    """NumPy arrays by name. A column whose cells are lists is a `Lists`."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.values()), ()))

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        def cells(column: Array | Lists) -> object:
            return pandas.Series(list(column), dtype=object) if isinstance(column, Lists) else column

        return pandas.DataFrame({name: cells(column) for name, column in self.items()}, copy=False)

    def to_awkward(self) -> "awkward.Array":
        import awkward

        def content(column: Array | Lists) -> object:
            if isinstance(column, Lists):
                return awkward.unflatten(column.values, np.diff(column.offsets))
            return awkward.enforce_type(column.tolist(), "string") if column.dtype == object else column

        return awkward.zip({name: content(column) for name, column in self.items()}, depth_limit=1)


def joined(parts: Sequence[Table]) -> Table:
    """Of tables without lists."""
    return (
        parts[0]
        if len(parts) == 1
        else Table({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    )
