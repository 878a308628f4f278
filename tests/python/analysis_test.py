"""A user's library in `fles reco` and in a farm."""

import json
import os
import re
import shutil
import subprocess
import unittest
import urllib.request
from pathlib import Path

import numpy as np
import uproot
from common import ROOT, Case, attempt, command, simulated, written

import fles
from fles.root import write_root

FAULTY = """[analysis]
library = "libfaulty.so"
parameters = {{ ns = {ns}, crashes = {crashes} }}
histogram = [{{ name = "tracks", bins = 10, min = 0, max = 500 }}]
"""


def setUpModule():
    global result
    for name in ("libflow.so", "libfaulty.so"):
        shutil.copy(Path(os.environ["FLES_ANALYSES"]) / name, name)
    shutil.copy(ROOT / "examples/analysis/menu.toml", "flow.toml")
    simulated("set", "--events", 40, "--rate", 1e6, "--format", "csv,tsa")
    result = fles.reconstruct("set", "reco", menu="flow.toml")


class Analyses(Case):
    def test_the_example_fills_its_columns_histograms_and_line(self):
        events, tracks = result.pandas("events").set_index("event_id"), result.pandas("tracks").query("primary == 1")
        sums = np.hypot(tracks["px"], tracks["py"]).groupby(tracks["event_id"]).sum()
        np.testing.assert_allclose(events.loc[sums.index, "user_sum_pt"], sums, rtol=1e-5)
        np.testing.assert_array_equal(events["lines"] == "high-sum-pt", events["user_sum_pt"] >= 100)
        self.assertTrue(0 < result.summary["events_selected"] < len(events))
        bins = result.pandas("histograms").query("name == 'azimuth'")
        np.testing.assert_array_equal(
            bins["count"][1:-1], np.histogram(tracks["user_azimuth"].dropna(), bins["high"][:-1])[0]
        )
        self.assertTrue(result.pandas("candidates")["user_opening_angle"].between(0.01, 2).all())
        write_root(result, "flow.root")
        np.testing.assert_array_equal(uproot.open("flow.root")["user/azimuth"].values(flow=True), bins["count"])

    def test_a_farm_gives_the_same_and_shows_the_histograms(self):
        words = ["farm", "set", "--menu", "flow.toml", "--out", "farm", "--format", "hdf5", "--keep", "selected"]
        words += ["--workers", "2", "--slice-ns", "4000", "--linger", "60"]
        with subprocess.Popen([fles.PROGRAM, *words], stdout=subprocess.PIPE, text=True) as farm:
            self.addCleanup(farm.kill)
            printed = ""
            while "Output:" not in printed and (line := farm.stdout.readline()):
                printed += line
            address = re.search(r"http://[\w.]+:\d+", printed)[0]
            status = json.load(
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + "/status.json")
            )
            farm.terminate()
        self.assert_same(result.table("histograms"), fles.open("farm").table("histograms"))
        expected = result.pandas("histograms").query("name == 'sum_pt'")["count"][1:-1].tolist()
        self.assertEqual((status["histograms"][1]["name"], status["histograms"][1]["counts"]), ("sum_pt", expected))
        for table, column in (
            ("events", "user_sum_pt"),
            ("tracks", "user_azimuth"),
            ("candidates", "user_opening_angle"),
        ):
            kept = result.pandas(table).merge(result.pandas("events").query("selected == 1")[["event_id"]])
            self.assert_same(kept, fles.open("farm").table(table), [column])

    def test_one_that_throws_or_crashes_costs_only_its_slice(self):
        raw = ("set/digis.tsa", "--setup", "set/setup.toml", "--slice-ns", 4000)
        command("reco", *raw, "--out", "whole")
        whole = fles.open("whole").pandas("events")
        for verb, crashes, status in (("reco", 0, 1), ("farm", 0, 0), ("farm", 1, 0)):
            menu = written("faulty.toml", FAULTY.format(ns=whole["t_ns"][20], crashes=crashes))
            done = attempt(verb, *raw, "--menu", menu, "--out", out := f"{verb}{crashes}")
            self.assertEqual(done.returncode, status, done.stderr)
            rest = fles.open(out)
            (failed,) = rest.pandas("ledger").query("outcome == 'failed'").itertuples()
            self.assertEqual(failed.reason, "worker_died" if crashes else "worker_error")
            self.assertTrue(crashes or "too odd" in failed.detail)
            expected = whole[~whole["t_ns"].between(failed.begin_ns, failed.end_ns)]
            self.assertAlmostEqual(rest.summary["events"], len(expected), delta=1)
            counts = np.histogram(rest.table("events")["tracks"], [-np.inf, *range(0, 501, 50), np.inf])[0]
            np.testing.assert_array_equal(rest.table("histograms")["count"], counts)
            again = fles.reconstruct(f"{out}/set_aside/slice-{failed.slice}.slices", "again", setup="set/setup.toml")
            self.assertIn(whole["event_id"][20], again.table("events")["event_id"])

    def test_the_library_is_part_of_a_runs_identity(self):
        menu = written("other.toml", Path("flow.toml").read_text().replace("libflow", "other"))
        shutil.copy("libflow.so", "other.so")
        command("farm", "set", "--menu", menu, "--out", "first")
        self.assertEqual(fles.open("first").summary["analysis_checksum"], result.summary["analysis_checksum"])
        with open("other.so", "ab") as library:
            library.write(b"\0")
        self.assertIn("another menu", attempt("farm", "set", "--menu", menu, "--out", "first", "--resume").stderr)
        os.remove("other.so")
        command("export", "first", "--overwrite")
        command("qa", "set", "first", "--no-html")

    def test_a_wrong_library_or_menu_fails_the_run_at_its_start(self):
        written("text.so", "no library" * 100)
        for old, new, cause in (
            ("libflow.so", "absent.so", "absent.so: cannot open"),
            ("libflow.so", "text.so", "text.so: invalid ELF"),
            ('["sum_pt"]', '["sum"]', "no event column 'sum_pt'"),
            ("analysis = true", "", "no line with analysis = true named 'high-sum-pt'"),
            ("bins = 32", "bins = 5000", "histogram[0].bins"),
            ('["azimuth"]', '["azimuth", "a,b"]', "must start with a letter"),
        ):
            menu = written("wrong.toml", Path("flow.toml").read_text().replace(old, new))
            for verb in ("reco", "farm"):
                done = attempt(verb, "set", "--menu", menu, "--out", "none")
                self.assertEqual((done.returncode, cause in done.stderr), (1, True), done.stderr)
                self.assertFalse(Path("none/summary.json").exists())


unittest.main()
