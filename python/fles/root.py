"""Write a result as a ROOT file."""

import argparse
import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import uproot

from . import results
from .inputs import AnyPath
from .tables import Array, Table

# The first two are large, and the others are in the lists and the summary.
LEFT_OUT = ("selected_hits", "flagged_hits", "provenance", "candidate_tracks", "identity_hits", "ring_hits")


def branches_of(table: Table) -> dict[str, Any]:
    """With names that ROOT's formulas can take."""
    records = table.to_awkward()
    branches: dict[str, Any] = {}
    for name in table:
        branch = re.sub(r"\W", "_", name)
        while branch in branches:
            branch += "_"
        branches[branch] = records[name]
    return branches


def write_root(
    result: results.Result,
    path: AnyPath,
    *,
    kind: Literal["ttree", "rntuple"] = "ttree",
    tables: Sequence[str] | None = None,
    overwrite: bool = False,
) -> None:
    """Tables become TTrees or RNTuples, the summary a TObjString, and histograms TH1Ds in `user/`."""
    if kind not in ("ttree", "rntuple"):
        raise ValueError(f"kind is 'ttree' or 'rntuple', and not {kind!r}")
    path = Path(path)
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path}: the file exists; choose another name, or overwrite it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path.parent}: there is no such folder")
    # It gets its name only when it is whole.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fles-") as scratch:
        draft = Path(scratch) / "result.root"
        with draft.open("w+b") as handle, uproot.recreate(handle) as file:
            make = file.mktree if kind == "ttree" else file.mkrntuple
            for name in tables or [name for name in result.tables if name not in LEFT_OUT]:
                types = {
                    branch: cells.type.content for branch, cells in branches_of(result.table(name, rows=0)).items()
                }
                written = make(name, types)
                for chunk in result.chunks(name):
                    written.extend(branches_of(chunk))
            file["summary"] = json.dumps(result.summary)
            if "histograms" in result.tables:
                for name, bins in result.pandas("histograms").groupby("name", sort=False):
                    file[f"user/{name}"] = histogram_of(bins["count"].to_numpy(float), bins["high"].to_numpy()[:-1])
        os.replace(draft, path)


def histogram_of(counts: Array, edges: Array) -> object:
    """The counts have a bin below and one above the edges, as ROOT's do."""
    inside, centres = counts[1:-1], (edges[1:] + edges[:-1]) / 2
    axis = uproot.writing.identify.to_TAxis("xaxis", "", len(inside), edges[0], edges[-1])
    sums = (inside.sum(), inside.sum(), inside @ centres, inside @ centres**2)
    return uproot.writing.identify.to_TH1x(None, "", counts, counts.sum(), *sums, None, axis)


def main() -> None:
    parser = argparse.ArgumentParser(prog="fles-root", description=__doc__)
    parser.add_argument("folder", help="a result, or a simulated set")
    parser.add_argument("file", help="the ROOT file to write")
    parser.add_argument("--rntuple", action="store_true", help="write RNTuples in place of TTrees")
    parser.add_argument("--tables", type=lambda names: names.split(","), help="such as events,candidates")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    given = parser.parse_args()
    try:
        write_root(
            results.open(given.folder),
            given.file,
            kind="rntuple" if given.rntuple else "ttree",
            tables=given.tables,
            overwrite=given.overwrite,
        )
    except (OSError, ValueError) as error:
        sys.exit(f"fles-root: {error}")


if __name__ == "__main__":
    main()
