"""The scripts in examples/, on small samples."""

import subprocess
import sys
import unittest

import numpy as np
import pandas
from common import ROOT, written

import fles


def run(script, *words):
    words = [sys.executable, "-B", ROOT / "examples" / script, *map(str, words)]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def light_collisions(count):
    """A generator's file with few pions and many Λ."""
    draws, lines = np.random.default_rng(1), []
    for number in range(count):
        lines.append(f"event {number} 16")
        for pdg, mass in [(211, 0.14), (-211, 0.14)] * 6 + [(3122, 1.1157)] * 4:
            pt, phi = draws.gamma(3, 0.22 if mass > 1 else 0.12), draws.uniform(0, 2 * np.pi)
            lines.append(
                f"{pdg} {pt * np.cos(phi)} {pt * np.sin(phi)} {np.hypot(pt, mass) * np.sinh(draws.normal(2, 0.6))}"
            )
    return written("light.txt", "\n".join(lines) + "\n")


class Examples(unittest.TestCase):
    def test_the_lambda_yield_comes_back_through_a_prescale_and_dropped_slices(self):
        run("lambda_yield.py", "yield", "--collisions", light_collisions(2000), "--events", 2000)
        summary = fles.open("yield/run").summary
        self.assertGreater(summary["slices_dropped"], 0)
        self.assertLess(summary["lines"]["lambda"]["accepted"], 0.6 * summary["lines"]["lambda"]["seen"])
        table = pandas.read_csv("yield/yield.csv")
        self.assertLess((abs(table["yield"] - table["truth"]) / table["error"]).max(), 4.5)
        self.assertLess((table["error"] / table["truth"]).max(), 0.3)
        self.assertAlmostEqual(table["yield"].sum() / table["truth"].sum(), 1, delta=0.2)

    def test_trained_trees_run_as_a_line_on_other_collisions(self):
        printed = run("train_trigger.py", "trees", ROOT / "tests/sample", "--events", 150)
        self.assertLess(float(printed.split("at most ")[1].split()[0]), 1e-6)
        table = pandas.read_csv("trees/comparison.csv", index_col="channel")
        self.assertLessEqual(table["false"]["k0s-bdt"], table["false"]["k0s"])
        self.assertGreater(table["found"]["k0s-bdt"], 0.6 * table["found"]["k0s"])
        self.assertGreater(fles.open("trees/triggered").summary["lines"]["k0s-bdt"]["accepted"], 0)


unittest.main()
