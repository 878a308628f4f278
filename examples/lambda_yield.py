"""Measures the Λ yield in rapidity and pt with a farm that prescales and drops slices, and checks it."""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import fles

MENU = """
keep = "selected"

[[channel]]
name = "lambda"
pdg = 3122
mass = 1.115683
ctau = 7.845
daughters = [{ particle = "p+", cuts.chi2_primary.min = 4 }, { particle = "pi-", cuts.chi2_primary.min = 10 }]
cuts = { mass = { min = 1.0957, max = 1.1357 }, chi2_primary.max = 60, decay_significance.min = 3, score.min = -3 }

[[line]]
name = "lambda"
channels = ["lambda"]
prescale = 2
"""
MASS = 1.115683
BINS = ([1.0, 1.75, 2.25, 3.0], [0.0, 0.6, 1.5])  # Rapidity, and pt in GeV.


def command(*words: object) -> None:
    subprocess.run([fles.PROGRAM, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def binned(rows: pd.DataFrame, weights: np.ndarray | None = None) -> pd.Series:
    return pd.Series(np.histogram2d(rows["rapidity"], rows["pt"], BINS, weights=weights)[0].ravel())


def signal(candidates: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The peak less side bands that are as wide, and its variance."""
    weights = np.where(abs(candidates["mass"] - MASS) < 0.01, 1.0, -1.0)
    return binned(candidates, weights), binned(candidates)


def generated(folder: Path) -> pd.Series:
    """The Λ that come from the collision itself, or from a Σ0 there."""
    particles = fles.open(folder).pandas("truth_particles").query("pdg == 3122")
    particles = particles.merge(fles.open(folder).pandas("truth_events"), on="event_id").query("abs(vz - z) < 1e-4")
    pt = np.hypot(particles["px"], particles["py"])
    return binned(pd.DataFrame({"pt": pt, "rapidity": np.arcsinh(particles["pz"] / np.hypot(pt, MASS))}))


def measure(work: Path, collisions: str, events: int, backlog: float) -> pd.DataFrame:
    work.mkdir(parents=True, exist_ok=True)
    menu = work / "lambda.toml"
    menu.write_text(MENU)
    common = ("--setup", fles.CONFIG / "setup.toml", "--collisions", collisions, "--events", events, "--rate", 1e6)
    command("simulate", *common, "--seed", 1, "--format", "slices", "--out", work / "data")
    command("simulate", *common, "--seed", 2, "--out", work / "simulation")

    # The source does not wait for the farm, which drops slices while a quarter of its buffer is full.
    digis_mb = 18 * json.loads((work / "data/simulation.json").read_text())["counts"]["digis"] / 2**20
    buffer_mb = 1 + int(4 * backlog * digis_mb)
    live = ("--live", "--buffer-mb", buffer_mb, "--threads", 1, "--slice-ns", 20_000)
    command("farm", work / "data", *live, "--menu", menu, "--out", work / "run", "--overwrite")
    run = fles.open(work / "run")
    candidates = run.pandas("candidates").merge(run.pandas("events", ["event_id", "live"])).query("live == 1")
    counted, counted_variance = signal(candidates)
    ledger = run.pandas("ledger")
    scale = ledger["seen_lambda"].sum() / ledger["accepted_lambda"].sum() / run.summary["live_beam_fraction"]
    print(f"{run.summary['slices_dropped']} slices dropped; one counted Λ stands for {scale:.2f} found ones")

    simulated = fles.reconstruct(work / "simulation", work / "efficiency", menu=menu, keep="all")
    command("qa", work / "simulation", work / "efficiency", "--no-html")
    matched = simulated.pandas("candidates").merge(fles.open(work / "efficiency").pandas("candidate_matches"))
    found, _ = signal(matched.query("particle_id >= 0"))
    made = generated(work / "simulation")

    table = pd.DataFrame({"efficiency": found / made, "truth": generated(work / "data") / events})
    table["yield"] = counted * scale / table["efficiency"] / events
    table["error"] = table["yield"] * np.sqrt(counted_variance / counted**2 + 1 / found - 1 / made)
    return table.set_index(pd.MultiIndex.from_product(map(pd.IntervalIndex.from_breaks, BINS), names=["y", "pt"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the sets and results")
    parser.add_argument("--collisions", default="mbias", help="mbias, central or a generator's file")
    parser.add_argument("--events", type=int, default=2000)
    parser.add_argument("--backlog", type=float, default=0.17, help="the share of the data that may wait for the farm")
    given = parser.parse_args()
    result = measure(given.work, given.collisions, given.events, given.backlog)
    result.to_csv(given.work / "yield.csv")
    print(result.round(4))
    total, error = (
        value / result["truth"].sum() for value in (result["yield"].sum(), np.hypot.reduce(result["error"]))
    )
    print(f"Yield over truth: {total:.3f} ± {error:.3f}")
