"""Trains boosted decision trees on simulated K0s, and runs them as a trigger line beside the default cuts."""

import argparse
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

import fles

# Wide enough for the trees to choose. The default menu's channel k0s stands beside it.
CHANNEL = """
[[channel]]
name = "k0s-bdt"
pdg = 310
mass = 0.497611
ctau = 2.684
beyond_first_hit = 20
daughters = [{ particle = "pi+", cuts.chi2_primary.min = 4 }, { particle = "pi-", cuts.chi2_primary.min = 4 }]
cuts = { mass = { min = 0.45, max = 0.55 }, chi2_primary.max = 100, decay_significance.min = 2, score.min = -10 }
"""
TRAINED = """model = "k0s.json"
final_cuts.bdt.min = {least}

[[line]]
name = "k0s-bdt"
channels = ["k0s-bdt"]
"""
# Nothing here tells the mass, so the background stays smooth under the peak.
FEATURES = ["score", "chi2_ndf", "chi2_primary", "impact", "decay_length", "decay_significance", "ctau", "holes"]
FEATURES += ["overshoot", "station_distance", "cos_theta", "primaries"]
FEATURES += [f"daughter{d}_{name}" for d in (0, 1) for name in ("chi2_primary", "chi2_ndf", "hits", "impact")]


def command(*words: object) -> None:
    subprocess.run([fles.PROGRAM, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def reconstruct(truth: Path, out: Path, channel: str) -> tuple[fles.Result, pd.DataFrame]:
    """With its candidates, of which `true` marks the first of each real decay."""
    default = re.sub(r"(?s)\[\[line\]\].*", "", fles.read_menu().text)
    (out.parent / "trigger.toml").write_text(default + channel)
    fles.reconstruct(truth, out, menu=out.parent / "trigger.toml")
    command("qa", truth, out, "--no-html")
    result = fles.open(out)
    candidates = result.pandas("candidates").merge(result.pandas("candidate_matches")).set_index("candidate_id")
    return result, candidates.assign(true=(candidates["particle_id"] >= 0) & (candidates["clone"] == 0))


def train(work: Path, events: int) -> xgboost.Booster:
    setup = fles.CONFIG / "setup.toml"
    command("simulate", "--setup", setup, "--events", events, "--rate", 1e7, "--embed", "k0s:2", "--out", work / "set")
    result, candidates = reconstruct(work / "set", work / "training", CHANNEL)
    features = result.features("k0s-bdt")[FEATURES]
    data = xgboost.DMatrix(features, candidates.loc[features.index, "true"])
    trees = xgboost.train(
        {"objective": "binary:logistic", "max_depth": 4, "eta": 0.1, "min_child_weight": 3}, data, 150
    )
    trees.save_model(work / "k0s.json")
    return trees


def compare(work: Path, other: Path, trees: xgboost.Booster) -> pd.DataFrame:
    """At the cut that leaves as many false candidates as the default cuts do."""
    result, candidates = reconstruct(other, work / "scored", CHANNEL + TRAINED.format(least=0))
    features = result.features("k0s-bdt")[FEATURES]
    difference = abs(trees.predict(xgboost.DMatrix(features)) - candidates.loc[features.index, "bdt"]).max()
    print(f"The scores differ from XGBoost's by at most {difference:.1e}")
    false = candidates[~candidates["true"]]
    scores = np.sort(false.query("channel == 'k0s-bdt'")["bdt"])[::-1]
    least = np.nextafter(scores[min(len(false.query("channel == 'k0s'")), len(scores) - 1)], np.float32(2))

    result, candidates = reconstruct(other, work / "triggered", CHANNEL + TRAINED.format(least=float(least)))
    print(f"With bdt of at least {least:.3f}, the line accepts {result.summary['lines']['k0s-bdt']['accepted']} events")
    findable = result.pandas("efficiency_maps").query("name == 'k0s'")["findable"].sum()
    candidates = candidates.query("channel in ['k0s', 'k0s-bdt']")
    table = pd.DataFrame({"found": candidates["true"] & (candidates["findable"] == 1), "false": ~candidates["true"]})
    table = table.groupby(candidates["channel"]).sum()
    return table.assign(efficiency=table["found"] / findable)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the sets, the model and the results")
    parser.add_argument("other", type=Path, help="a set of other collisions with their truth, to judge on")
    parser.add_argument("--events", type=int, default=3000, help="how many to train on")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    comparison = compare(given.work, given.other, train(given.work, given.events))
    comparison.to_csv(given.work / "comparison.csv")
    print(comparison.round(3))
