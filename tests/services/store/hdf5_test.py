"""Opens a result's HDF5 file as a physicist would, and compares it with the CSV tables.

Usage: hdf5_test.py FLES [TEST...]
"""

import csv
import json
import runpy
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

SKIPPED = 77

try:
    import h5py
    import matplotlib.pyplot as plt
    import numpy as np
except ImportError as error:
    print(f"Skipped: {error}")
    sys.exit(SKIPPED)

FLES = sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[3]
SPECIES = ["e", "mu", "pi", "k", "p", "d", "t", "he3", "he4"]
IDS_PER_WINDOW = 10**7
LAMBDA_MASS = 1.115683


def names_of_bits(bits: int, names: list[str]) -> str:
    return " ".join(name for bit, name in enumerate(names) if bits >> bit & 1)


class Result:
    """The output of `fles reco`, in many slices so that rows must be counted across them."""

    def __init__(self, folder: Path, *arguments: str | Path) -> None:
        options = ["--out", folder, "--format", "csv,hdf5", "--slice-ns", "1", "--backend", "simd"]
        subprocess.run([FLES, "reco", *arguments, *map(str, options)], check=True, stdout=subprocess.DEVNULL)
        self.folder = folder
        self.file = h5py.File(folder / "result.h5")

    def rows(self, table: str) -> list[dict[str, str]]:
        with (self.folder / f"{table}.csv").open(newline="") as text:
            return list(csv.DictReader(text))

    def ids(self, table: str) -> list[str]:
        """With -1 last, which is where the row -1 leads."""
        names = zip(self.file[table]["window"][:].tolist(), self.file[table]["index"][:].tolist(), strict=True)
        return [str(window * IDS_PER_WINDOW + index) for window, index in names] + ["-1"]

    def lists(self, table: str, item: str, values: list[Any]) -> list[str]:
        spans = zip(self.file[table][f"first_{item}"][:], self.file[table][f"{item}_count"][:], strict=True)
        return [" ".join(map(str, values[first : first + count])) for first, count in spans]

    def hit_lists(self, table: str, hits: str) -> list[str]:
        return self.lists(table, "hit", self.file[hits]["hit_id"][:].tolist())


class Hdf5Test(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compare(self, result: Result, table: str, derived: dict[str, Any], ignored: tuple[str, ...] = ()) -> None:
        """Each column of the CSV table must be in the HDF5 table, or follow from it."""
        rows, group = result.rows(table), result.file[table]
        self.assertGreater(len(rows), 0, table)
        for name in rows[0].keys() - ignored:
            cells = [row[name] for row in rows]
            if f"{name}_fraction" in group:
                times = group[f"{name}_ns"][:] + group[f"{name}_fraction"][:]
                np.testing.assert_allclose(times, np.array(cells, float), rtol=0, atol=1e-6, err_msg=name)
            else:
                values = np.asarray(derived[name] if name in derived else group[name])
                kind = values.dtype.kind if values.dtype.kind in "SU" else values.dtype
                np.testing.assert_array_equal(values, np.array(cells).astype(kind), err_msg=name)

    def check_columns(self, result: Result) -> None:
        manual = (ROOT / "docs/reference/results.md").read_text()
        for table, group in result.file.items():
            self.assertIn(f"`{table}`", manual)
            self.assertEqual(len({len(column) for column in group.values()}), 1, table)
            for name, column in group.items():
                self.assertTrue(column.fletcher32 and column.compression == "gzip", name)
                self.assertTrue(column.dtype.kind == "S" or column.attrs["unit"], name)

    def test_tables_of_the_tracker(self) -> None:
        simulation = ["--simulate", "--events", "12", "--rate", "1e6", "--embed", "lambda:4"]
        result = Result(self.scratch, "--setup", ROOT / "config/setup.toml", *simulation)
        file, track_ids, event_ids = result.file, result.ids("tracks"), result.ids("events")
        self.check_columns(result)
        self.assertGreater(len(file["ledger/slice"]), 3)

        def sigmas(table: str, names: str) -> dict[str, Any]:
            return {f"sigma_{name}": np.sqrt(file[table][f"cov_{name}_{name}"][:]) for name in names.split()}

        def events_of(table: str) -> list[str]:
            return [event_ids[row] for row in file[table]["event_row"][:]]

        tracks = {"track_id": track_ids[:-1], "hit_ids": result.hit_lists("tracks", "track_hits")}
        tracks["species"] = [names_of_bits(species, SPECIES) for species in file["tracks/species"][:].tolist()]
        self.compare(
            result,
            "tracks",
            tracks | {"event_id": events_of("tracks")} | sigmas("tracks", "x y tx ty qp t px py pz impact_x impact_y"),
        )
        lines = file["lines/name"].asstr()[:]
        fired = [names_of_bits(triggers, lines) for triggers in file["events/triggers"][:].tolist()]
        covariances = {f"cov_{a}{b}": file[f"events/cov_{a}_{b}"] for a, b in ("xy", "xz", "yz")}
        events = {"event_id": event_ids[:-1], "lines": fired}
        self.compare(result, "events", events | covariances | sigmas("events", "x y z"))
        daughters = [track_ids[row] for row in file["candidate_tracks/track_row"][:]]
        candidates = {
            "event_id": events_of("candidates"),
            "channel": file["channels/name"][:][file["candidates/channel_row"][:]],
            "track_ids": result.lists("candidates", "track", daughters),
        }
        self.compare(result, "candidates", candidates)
        self.compare(result, "daughters", {})
        self.compare(result, "ledger", {}, ignored=("missing_sources", "detail", "links"))

        x_of_hit = {int(hit["hit_id"]): np.float32(hit["x"]) for hit in result.rows("hits")}
        np.testing.assert_array_equal(file["track_hits/x"], [x_of_hit[hit] for hit in file["track_hits/hit_id"][:]])
        units = [file[f"tracks/last_cov_{pair}"].attrs["unit"] for pair in ("x_y", "tx_ty", "x_t", "qp_t", "qp_qp")]
        self.assertEqual(units, [b"cm^2", b"1", b"cm ns", b"ns/GeV", b"1/GeV^2"])
        summary = json.loads(file["provenance/summary"][0])
        self.assertEqual(summary, json.loads((self.scratch / "summary.json").read_text()))
        self.assertEqual(summary["live_time_ns"], file["ledger/end_ns"][-1] - file["ledger/begin_ns"][0])
        self.assertEqual(file["provenance/setup"][0], (self.scratch / "setup_used.toml").read_bytes())
        self.check_example(result)

    def test_tables_of_the_detectors_behind_it(self) -> None:
        simulation = ["--simulate", "--events", "6", "--rate", "1e5", "--embed", "jpsi-ee"]
        result = Result(self.scratch, "--setup", ROOT / "config/cbm-electron.toml", *simulation)
        file, ring_ids = result.file, result.ids("rings")
        self.check_columns(result)
        self.compare(result, "rings", {"ring_id": ring_ids[:-1], "hit_ids": result.hit_lists("rings", "ring_hits")})
        identities = {
            "track_id": result.ids("tracks")[:-1],
            "species": [names_of_bits(species, SPECIES) for species in file["identities/species"][:].tolist()],
            "hit_ids": result.hit_lists("identities", "identity_hits"),
            "ring_id": [ring_ids[row] for row in file["identities/ring_row"][:]],
        }
        self.compare(result, "identities", identities)

    def check_example(self, result: Result) -> None:
        example, picture = ROOT / "examples/lambda_peak.py", self.scratch / "lambda.png"
        self.assertIn(example.read_text(), (ROOT / "docs/reference/results.md").read_text())
        plt.switch_backend("agg")
        with mock.patch.object(sys, "argv", [str(example), result.file.filename, str(picture)]):
            runpy.run_path(str(example))
        self.assertTrue(picture.read_bytes().startswith(b"\x89PNG"))
        bars = [(bar.get_x() + bar.get_width() / 2, bar.get_height()) for bar in plt.gca().containers[0]]
        in_peak = sum(count for mass, count in bars if abs(mass - LAMBDA_MASS) < 0.004)
        self.assertGreater(in_peak, max(8, sum(count for _, count in bars) / 2))


if __name__ == "__main__":
    unittest.main()
