"""A result's tables hold the right physics, and the same from every format."""

import json
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import awkward
import numpy as np
import uproot
from common import ROOT, SETUP, Case, command, simulated, width, written

import fles
from fles.root import write_root

TABLES = ("tracks", "events", "candidates", "daughters")


def setUpModule():
    global result, truth, particles
    folder = simulated("set", "--events", 80, "--rate", 1e6, "--embed", "xi,k0s:2")
    fles.reconstruct(folder, "h5", formats=["hdf5"])
    fles.reconstruct(folder, "csv")
    command("qa", folder, "csv", "--no-html")
    result, truth = fles.open("csv"), fles.open(folder)
    particles = truth.pandas("truth_particles")


def matched(table):
    matches = result.pandas(table.removesuffix("s") + "_matches")
    rows = result.pandas(table).merge(matches, on=matches.columns.intersection(["track_id", "candidate_id"])[0])
    return rows.merge(particles, on="particle_id", suffixes=("", "_true"))


class Physics(Case):
    def test_primaries_have_their_momentum_at_the_vertex(self):
        tracks = matched("tracks").query("origin == 0 and event_id >= 0")
        self.assertGreater(len(tracks), 5000)
        for name in ("px", "py", "pz"):
            pulls = (tracks[name] - tracks[name + "_true"]) / tracks["sigma_" + name]
            self.assertAlmostEqual(width(pulls), 1.05, delta=0.12, msg=name)
            self.assertAlmostEqual(np.median(pulls * tracks["charge"]), 0, delta=0.1, msg=name)
        for axis in "xy":
            self.assertAlmostEqual(width(tracks[f"impact_{axis}"] / tracks[f"sigma_impact_{axis}"]), 1.05, delta=0.12)
        self.assertGreater(tracks["primary"].mean(), 0.97)
        self.assertLess(matched("tracks").query("chi2_primary > 100")["primary"].mean(), 0.01)

    def test_events_sum_up_their_primaries(self):
        events = result.pandas("events").set_index("event_id")
        tracks = result.pandas("tracks").query("primary == 1")
        phi = np.arctan2(tracks["py"], tracks["px"])
        is_forward = np.arcsinh(tracks["pz"] / np.hypot(tracks["px"], tracks["py"])) > 2.5
        for side, chosen in (("forward", is_forward), ("backward", ~is_forward)):
            for name, term in (
                ("tracks", phi * 0 + 1),
                ("q1x", np.cos(phi)),
                ("q1y", np.sin(phi)),
                ("q2x", np.cos(2 * phi)),
                ("q2y", np.sin(2 * phi)),
            ):
                sums = (term * chosen).groupby(tracks["event_id"]).sum()
                np.testing.assert_allclose(events.loc[sums.index, f"{side}_{name}"], sums, atol=1e-3)
        bounds = np.array([400, 265, 180, 125, 85, 50, 28, 14, 6])
        np.testing.assert_array_equal(events["multiplicity_class"], (events[["primaries"]].to_numpy() < bounds).sum(1))

    def test_daughters_add_up_to_their_candidate(self):
        candidates = result.pandas("candidates").set_index("candidate_id")
        self.assertTrue(candidates.index.is_unique)
        daughters = result.pandas("daughters")
        sums = daughters.groupby("candidate_id")[["px", "py", "pz"]].sum()
        np.testing.assert_allclose(sums.loc[candidates.index], candidates[sums.columns], rtol=1e-5, atol=1e-6)
        xi = daughters[daughters["candidate_id"].isin(candidates.query("pdg == 3312").index)]
        self.assertEqual(
            {(row.daughter, row.pdg, row.track_id >= 0) for row in xi.itertuples()}, {(0, 3122, False), (1, -211, True)}
        )

    def test_candidates_have_their_momentum_at_the_primary_vertex_and_its_errors(self):
        xi = matched("candidates").query("channel == 'xi'")
        self.assertGreater(np.median(abs(xi["px"] - xi["px_true"])), 0.02)
        self.assertLess(np.median(abs(xi["primary_px"] - xi["px_true"])), 0.01)
        pt = np.hypot(xi["px_true"], xi["py_true"])
        self.assertLess(np.median(abs(xi["pt"] - pt)), 0.01)
        self.assertLess(np.median(abs(xi["rapidity"] - np.arcsinh(xi["pz_true"] / np.hypot(pt, 1.3217)))), 0.015)
        k0s = matched("candidates").query("channel == 'k0s'")
        energy = np.sqrt(k0s["px_true"] ** 2 + k0s["py_true"] ** 2 + k0s["pz_true"] ** 2 + 0.4976**2)
        self.assertAlmostEqual(width((k0s["energy"] - energy) / k0s["sigma_energy"]), 1.1, delta=0.3)

    def test_the_ledger_counts_what_the_summary_does(self):
        command("farm", "set", "--out", "farm", "--slice-ns", 10_000, "--keep", "selected")
        ledger = fles.open("farm").pandas("ledger")
        self.assertGreater((ledger["events"] > 0).sum(), 5)
        self.assertEqual(ledger["events"].sum(), result.summary["events"])
        for name, line in result.summary["lines"].items():
            self.assertEqual(
                (ledger[f"seen_{name}"].sum(), ledger[f"accepted_{name}"].sum()), (line["seen"], line["accepted"])
            )
        for table, key in (("tracks", "track_id"), ("events", "event_id"), ("daughters", "candidate_id")):
            kept, everything = fles.open("farm").pandas(table), result.pandas(table)
            self.assertGreater(len(kept), 10)
            self.assert_same(
                kept,
                everything[everything[key].isin(kept[key])],
                kept.columns.drop("hit_ids", errors="ignore").tolist(),
            )

    def test_the_truth_has_the_geometry_all_primaries_and_the_embedded_ones(self):
        events = truth.pandas("truth_events").set_index("event_id")
        primaries = particles.query("origin == 0 and embedded == 0")
        sizes = primaries.groupby("event_id").size()
        self.assertLess(np.corrcoef(events.loc[sizes.index, "impact_parameter"], np.log(sizes))[0, 1], -0.85)
        self.assertAlmostEqual(events["reaction_plane"].std(), np.pi / np.sqrt(3), delta=0.3)
        self.assertGreater((primaries["pdg"] == 2112).sum(), (primaries["pdg"] == 2212).sum())
        self.assertEqual(
            particles.query("origin == 0 and embedded == 1")["pdg"].value_counts().to_dict(), {310: 160, 3312: 80}
        )
        children = particles.merge(particles, left_on="parent_id", right_on="particle_id")
        np.testing.assert_array_equal(children["embedded_x"], children["embedded_y"])

    def test_generators_give_the_geometry_and_it_turns_with_the_particles(self):
        for ion in ("1 2 3 4 5 6 7 8 9 7.5 0.25 0 0 0", "v0 1 2 3 4 5 6 7 8 9 7.5 0.25 0", "v1 1 2 3 4 7 8 9 7.5 0.25"):
            text = f"HepMC::Asciiv3-START_EVENT_LISTING\nE 0 0 1\nU GEV MM\nA 0 GenHeavyIon {ion}\n"
            text += "P 1 0 211 1 0 3 3.17 0.14 1\n"
            command("simulate", "--setup", SETUP, "--collisions", written("ion.hepmc", text), "--out", "ion")
            event, pion = (fles.open("ion").pandas(name).iloc[0] for name in ("truth_events", "truth_particles"))
            self.assertEqual(event["impact_parameter"], 7.5)
            self.assertAlmostEqual(np.cos(event["reaction_plane"] - 0.25 - np.arctan2(pion["py"], pion["px"])), 1, 6)

    def test_the_maps_count_the_matches(self):
        maps = result.pandas("efficiency_maps").query("name == 'k0s' and embedded == 1")
        found = matched("candidates").query("channel == 'k0s' and embedded == 1 and clone == 0")
        self.assertEqual((maps["generated"].sum(), maps["found"].sum()), (160, len(found)))
        pt = np.hypot(found["px_true"], found["py_true"])
        self.assertEqual(maps.query("pt_low == 0.25")["found"].sum(), pt.between(0.25, 0.5).sum())
        self.assertGreater(result.pandas("event_matches")["purity"].median(), 0.99)

    def test_backgrounds_have_the_level_of_chance_and_no_peak(self):
        menu = """[[channel]]
            name = "k0s"
            pdg = 310
            mass = 0.4976
            background = ["like_sign", "rotated"]
            daughters = [{ particle = "pi+", cuts.chi2_primary.min = 6 },
                         { particle = "pi-", cuts.chi2_primary.min = 6 }]
            cuts = { mass = { min = 0.4, max = 0.6 }, chi2_ndf.max = 5 }"""
        candidates = fles.reconstruct("set", "backgrounds", menu=written("backgrounds.toml", menu)).pandas("candidates")
        in_peak = (abs(candidates["mass"] - 0.4976) < 0.01).groupby(candidates["channel"])
        beside = in_peak.size() - in_peak.sum()
        self.assertGreater(in_peak.mean()["k0s"], 0.13)
        for name in ("k0s.like_sign", "k0s.rotated"):
            self.assertAlmostEqual(in_peak.mean()[name], 0.1, delta=0.02, msg=name)
            self.assertAlmostEqual(beside[name] / beside["k0s"], 1, delta=0.3, msg=name)

    def test_a_sigma_is_found_by_its_missing_neutron(self):
        menu, settings = fles.CONFIG / "kinks-menu.toml", fles.CONFIG / "kinks-settings.toml"
        folder = simulated(
            "kinks", "--events", 40, "--menu", menu, "--embed", "sigma-minus:8", setup=fles.CONFIG / "cbm-charm.toml"
        )
        found = fles.reconstruct(folder, "sigmas", menu=menu, options=fles.Options(settings=settings))
        figures = json.loads(command("qa", folder, "sigmas", "--json", "--no-html"))
        self.assertIn("sigma-minus", json.dumps(figures))
        true = (
            found.pandas("candidates")
            .merge(fles.open("sigmas").pandas("candidate_matches"))
            .query("particle_id >= 0 and pdg == 3112")
        )
        findable = fles.open("sigmas").pandas("efficiency_maps").query("name == 'sigma-minus'")["findable"].sum()
        self.assertGreater(len(true), max(0.6 * findable, 40))
        self.assertAlmostEqual(true["mass"].median(), 1.1974, delta=0.004)
        self.assertAlmostEqual(width((true["mass"] - 1.1974) / true["sigma_mass"]), 1, delta=0.35)
        neutrons = found.pandas("daughters").query("pdg == 2112").merge(true[["candidate_id", "particle_id"]])
        self.assertGreater((neutrons["hits"] == 3).sum(), 10)
        born = fles.open(folder).pandas("truth_particles").query("pdg == 2112")
        neutrons = neutrons.merge(born, left_on="particle_id", right_on="parent_id")
        self.assertLess(np.median(abs(neutrons["pz_x"] / neutrons["pz_y"] - 1)), 0.06)


class Formats(Case):
    def test_csv_hdf5_and_memory_agree_on_every_column_of_csv(self):
        setup = fles.read_setup("set/setup.toml")
        for other in (fles.open("h5"), fles.Pipeline(setup).run(fles.read_all("set", setup).hits)):
            for name in TABLES:
                self.assert_same(result.table(name), other.table(name))

    def test_chunks_make_up_the_table(self):
        for folder in ("csv", "h5"):
            chunks = [chunk.to_awkward() for chunk in fles.open(folder).chunks("tracks", ["t", "hit_ids"], 1001)]
            self.assertGreater(len(chunks), 5)
            self.assertEqual(awkward.concatenate(chunks).tolist(), result.awkward("tracks", ["t", "hit_ids"]).tolist())

    def test_events_hold_their_tracks_and_candidates(self):
        events, flat = result.nested(), result.table("events")
        for name in ("tracks", "candidates"):
            np.testing.assert_array_equal(awkward.num(events[name]), flat[name])
            self.assertTrue(awkward.all(events[name].event_id == events.event_id))
        self.assertTrue(awkward.all(events.candidates.daughters.candidate_id == events.candidates.candidate_id))

    def test_root_files_hold_the_tables(self):
        for flags, kind in (([], "TTree"), (["--rntuple"], "ROOT::RNTuple")):
            subprocess.run([sys.executable, "-m", "fles.root", "csv", "out.root", "--overwrite", *flags], check=True)
            with uproot.open("out.root") as file:
                self.assertEqual(file.classnames()["tracks;1"], kind)
                self.assertEqual(json.loads(file["summary"]), result.summary)
                for table, columns in (("tracks", ["px", "hit_ids"]), ("candidates", ["channel", "track_ids"])):
                    self.assertEqual(
                        file[table].arrays(columns)[columns].tolist(), result.awkward(table, columns).tolist()
                    )
                self.assertIn("seen_minimum_bias", file["ledger"].keys())
        with self.assertRaisesRegex(FileExistsError, "exists"):
            write_root(result, "out.root")

    def test_results_of_the_first_release_open(self):
        old = fles.open(ROOT / "tests/io/result-v1")
        self.assertEqual(old.table("tracks").rows, old.summary["tracks_stored"])
        for folder in ("result-v1", "result-hdf5-v1"):
            events = fles.open(ROOT / "tests/io" / folder).nested()
            self.assertEqual(events.tracks.qp.to_list(), [[np.float32(1 / 3)] * 2] * 3)
            self.assertEqual(events.candidates.channel.to_list(), [["k0s"], ["xi-"], ["k0s"]])
        command("export", ROOT / "tests/services/farm/store-v2", "--out", "exported", "--format", "csv,hdf5")
        tracks = fles.open("exported").table("tracks")
        self.assertTrue(tracks.rows > 0 and np.isnan(tracks["px"]).all() and np.isfinite(tracks["qp"]).all())

    def test_a_table_that_was_edited_by_hand_opens(self):
        edited = Path(shutil.copytree("csv", "edited")) / "candidates.csv"
        header, *rows = edited.read_text().splitlines()
        edited.write_text("\r\n".join([header.upper() + ",Remarks", *(row + ",seen" for row in rows)]))
        table, original = fles.open("edited").pandas("candidates"), fles.open("csv").pandas("candidates")
        self.assertEqual(set(table.pop("remarks")), {"seen"})
        self.assertTrue(table.drop(columns="track_ids").equals(original.drop(columns="track_ids")))

    def test_faults_are_named(self):
        with self.assertRaisesRegex(fles.FileError, "no column 'chi_primary'; the nearest is chi2_primary"):
            result.table("tracks", ["chi_primary"])
        with self.assertRaisesRegex(fles.FileError, "no table 'track'; the nearest is tracks"):
            result.table("track")
        with self.assertRaisesRegex(fles.FileError, "neither a whole result"):
            fles.open(fles.CONFIG)
        copy = Path(shutil.copytree("csv", "copy"))
        opened = fles.open(copy)
        (copy / "summary.json").write_text((copy / "summary.json").read_text())
        with self.assertRaisesRegex(fles.FileError, "replaced since it was opened"):
            opened.table("tracks")
        with self.assertRaisesRegex(fles.FileError, "run fles qa again"):
            fles.open(copy).table("track_matches")
        (copy / "summary.json").write_text(json.dumps(result.summary | {"format_version": 2}))
        with self.assertRaisesRegex(fles.FileError, "has version 2"):
            fles.open(copy)


unittest.main()
