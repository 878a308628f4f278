"""The pipeline, the fitter and KF Particle on NumPy columns."""

import subprocess
import sys
import threading
import unittest
from pathlib import Path

import numpy as np
import pandas
from common import ROOT, SETUP, Case, attempt, simulated, written

import fles
from fles.inputs import hit_arrays


def setUpModule():
    global setup, pipeline, hits, result
    simulated("set", "--events", 30, "--rate", 5e6, "--embed", "lambda:2", "--format", "csv,slices,tsa")
    setup = fles.read_setup("set/setup.toml")
    pipeline = fles.Pipeline(setup)
    hits = fles.read_all("set", setup).hits
    result = pipeline.run(hits)


class Columns(Case):
    def test_every_input_gives_the_tracks_of_the_command(self):
        for name in ("hits.csv", "digis.slices", "digis.tsa"):
            given = fles.read_all("set/" + name, setup)
            expected = fles.reconstruct("set/" + name, "out", setup="set/setup.toml").table("tracks")
            self.assertGreater(expected.rows, 1000)
            self.assert_same(expected, pipeline.run(given.hits, given.digis).table("tracks"))
        self.assertGreater(len(list(fles.read("set/digis.tsa", setup, rows=20_000))), 3)

    def test_an_inputs_losses_count_as_in_the_command(self):
        first, last = int(hits["t_ns"][0]), int(hits["t_ns"][-1])
        middle = (first + last) // 2
        lines = [
            "fles-losses 1",
            f"{first + 500} {middle} 1 microslices_missing 7 1000",
            f"{middle + 300} {middle + 2348} 4 timeslices_missing -1 5000",
            f"{last + 10_000} {last + 90_000} 4 input_cut_off -1 0",
            "0 1 0 crc_errors -1 3",
        ]
        written("lossy.csv", Path("set/hits.csv").read_text())
        written("lossy.csv.losses", "\n".join(lines) + "\n")
        for name in ("set/digis.tsa", "lossy.csv"):
            expected = fles.reconstruct(name, "accounted", setup="set/setup.toml")
            given = fles.read_all(name, setup)
            found = pipeline.run(given.hits, given.digis)
            for key in ("live_time_ns", "lost_time_ns_by_reason", "incomplete_time_ns_by_link", "losses"):
                self.assertEqual(found.summary[key], expected.summary[key], (name, key))
            self.assertAlmostEqual(found.summary["live_beam_fraction"], expected.summary["live_beam_fraction"])
            self.assert_same(expected.table("events"), found.table("events"), ["live"])

        self.assertEqual(set(found.table("events")["live"]), {0, 1})
        ledger, dead_ns = found.pandas("ledger"), expected.summary["dead_time_ns"]
        self.assertGreater(dead_ns, 80_000)
        self.assertEqual((ledger["end_ns"] - ledger["begin_ns"])[ledger["outcome"] == "lost"].sum(), dead_ns)
        self.assertEqual(pipeline.run(dict(given.hits), lost=given.lost).summary["dead_time_ns"], dead_ns)
        pieces = [pipeline.run(part.hits).summary for part in fles.read("lossy.csv", setup, rows=5000)]
        self.assertGreater(len(pieces), 3)
        for key in ("dead_time_ns", "incomplete_time_ns"):
            self.assertEqual(sum(piece[key] for piece in pieces), expected.summary[key])
        for loss, cause in ((fles.Loss(0, 9, "gone", "x"), "no effect"), (fles.Loss(9, 0, "missing", "x"), "must end")):
            with self.assertRaisesRegex(ValueError, cause):
                pipeline.run(hits, lost=[loss])

    def test_keep_is_checked_before_anything_is_written(self):
        with self.assertRaisesRegex(ValueError, "keep is 'all' or 'selected', and not 'some'"):
            fles.reconstruct("set", "unwritten", keep="some")
        self.assertFalse(Path("unwritten").exists())

    def test_a_data_frame_in_any_order_gives_the_same(self):
        frame = pandas.read_csv("set/hits.csv").sample(frac=1, random_state=1)
        self.assert_same(result.table("tracks"), pipeline.run(frame).table("tracks"), ["track_id", "hit_ids", "qp"])

    def test_hits_without_times_keep_their_events(self):
        frame = pandas.read_csv(simulated("sparse", "--events", 5) / "hits.csv")
        frame = frame.assign(event=100 - frame["t"] // 20_000).drop(columns=["t", "dt"]).astype({"event": int})
        frame.to_csv("untimed.csv", index=False)
        expected = fles.reconstruct("untimed.csv", "untimed", setup="sparse/setup.toml").table("tracks")
        self.assertGreater(expected.rows, 100)
        for given in (frame, fles.read_all("untimed.csv", setup).hits):
            self.assert_same(expected, pipeline.run(given).table("tracks"), ["input_event", "hit_ids", "qp"])

    def test_columns_are_not_copied(self):
        self.assertTrue(all(np.shares_memory(array, hits[name]) for name, array in hit_arrays(hits).items()))
        self.assertFalse(next(fles.read("set", setup)).hits["x"].flags.owndata)
        self.assertTrue(np.shares_memory(result.table("tracks")["px"], result.pandas("tracks")["px"].to_numpy()))

    def test_other_threads_run_meanwhile(self):
        # With so long an interval, the other thread runs only if the call lets go of the lock.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        arrays, order, started = hit_arrays(hits), [], threading.Event()
        other = threading.Thread(target=lambda: (started.wait(), order.append("other")))
        other.start()
        started.set()
        pipeline._pipeline.run(arrays, None, None, [])
        order.append("done")
        other.join()
        self.assertEqual(order, ["other", "done"])

    def test_the_fitter_repeats_the_pipelines_fit(self):
        tracks = result.table("tracks")
        np.testing.assert_allclose(fles.Fitter(setup).fit(hits, tracks["hit_ids"])["qp"], tracks["qp"], rtol=1e-3)
        with self.assertRaisesRegex(ValueError, "list 0"):
            fles.Fitter(setup).fit(hits, [[1, 2]])

    def test_kf_particle_repeats_a_candidate(self):
        tracks, events, fitter = result.table("tracks"), result.table("events"), fles.ParticleFitter(setup)
        candidate = result.pandas("candidates").query("pdg == 3122").iloc[0]
        rows = np.searchsorted(tracks["track_id"], candidate["track_ids"])
        daughters = [fitter.from_track(tracks, row, mass) for row, mass in zip(rows, (0.938272, 0.13957), strict=True)]
        mother = fitter.combine(daughters)
        self.assertAlmostEqual(mother.mass.value, candidate["mass"], 4)
        self.assertEqual(sorted(mother.track_ids), sorted(candidate["track_ids"]))
        produced = fitter.constrain_production(mother, fles.vertex_of(events, candidate["event_row"]))
        self.assertAlmostEqual(produced.ctau.value / candidate["ctau"], 1, 2)
        self.assertEqual([one is None for one in fitter.combine_each(daughters, [[0, 1], [1, 1]])], [False, True])
        with self.assertRaisesRegex(fles.Refused, "track"):
            fitter.combine([daughters[0]] * 2)

    def test_bad_columns_are_refused_with_the_cause(self):
        for change, cause in (
            ({"station": hits["station"].astype(int) + 256}, "station has a value that is no uint8"),
            ({"x": hits["x"][1:]}, "differ in length"),
            ({"x": hits["x"] * np.nan}, "hit [0-9]+: x"),
            ({"y": hits["y"].astype(str)}, "y must be a flat array of numbers"),
            ({"hit_id": hits["hit_id"] // 2}, "hit_id 0 appears twice"),
        ):
            with self.assertRaisesRegex(ValueError, cause):
                pipeline.run(hits | change)
        with self.assertRaisesRegex(ValueError, "lack the columns dx"):
            pipeline.run({name: column for name, column in hits.items() if name != "dx"})
        self.assertEqual(pipeline.run({name: column[:0] for name, column in hits.items()}).table("tracks").rows, 0)

    def test_errors_have_the_commands_messages(self):
        bad = written("bad.toml", SETUP.read_text().replace("beam_sigma", "beam_sgma"))
        with self.assertRaises(fles.FileError) as raised:
            fles.read_setup(bad)
        self.assertEqual(f"fles: {raised.exception}\n", attempt("reco", "set", "--setup", bad, "--out", "none").stderr)
        with self.assertRaisesRegex(ValueError, "'fast' is not one of auto"):
            fles.Options(backend="fast")

    def test_the_package_brings_the_command_and_its_setup(self):
        self.assertNotIn(ROOT, fles.PROGRAM.parents)
        words = [sys.executable, "-c", "from fles.program import main; main()", "demo", "--events", "4"]
        self.assertIn(str(fles.CONFIG), subprocess.run(words, capture_output=True, text=True, check=True).stdout)


unittest.main()
