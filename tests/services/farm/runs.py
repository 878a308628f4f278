"""What the soak and the network test share: an input, its undisturbed result, and the checks of a farm's result."""

import csv
import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PATIENCE_S = 240
JOB = ["--backend", "simd", "--threads", "1"]


class Broken(Exception):
    """A guarantee does not hold."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def run(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
    require(done.returncode == 0, f"{' '.join(map(str, words))} has failed: {done.stderr}")
    return done.stdout


def prepare(fles: Path, folder: Path, collisions: int, seed: int) -> None:
    """Makes folder/input, with about one collision a window, and its result in folder/expected."""
    options = ["--events", str(collisions), "--rate", "1e6", "--seed", str(seed), "--format", "slices"]
    run(fles, "simulate", "--setup", ROOT / "config/setup.toml", *options, "--out", folder / "input")
    run(fles, "reco", folder / "input", *JOB, "--out", folder / "expected")


def check_ledger(result: Path) -> list[dict[str, str]]:
    """Returns its rows, which must name each slice once, cover all time, and agree with the summary."""
    with (result / "ledger.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    require([int(row["slice"]) for row in rows] == list(range(len(rows))), "the ledger lacks or repeats a slice")
    for earlier, later in zip(rows, rows[1:], strict=False):
        require(earlier["end_ns"] == later["begin_ns"], f"the ledger has a hole before slice {later['slice']}")
    summary = json.loads((result / "summary.json").read_text())
    for outcome in ("done", "dropped", "failed"):
        count = sum(row["outcome"] == outcome for row in rows)
        require(summary[f"slices_{outcome}"] == count, f"the summary has another number of {outcome} slices")
    require(summary["slices_dropped"] == 0, "a replay has dropped a slice")
    require(not any(row["missing_sources"] for row in rows), "a replay has not waited for a source")
    return rows


def check_tables(result: Path, expected: Path) -> None:
    require((expected / "tracks.csv").read_text().count("\n") > 1, "there is no track to compare")
    for table in expected.glob("*.csv"):
        same = table.name == "ledger.csv" or table.read_bytes() == (result / table.name).read_bytes()
        require(same, f"{table.name} differs from that of the undisturbed run")
