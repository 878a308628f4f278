"""Boosted decision trees in a menu."""

import json
import random
import shutil
import unittest
from pathlib import Path

import numpy as np
import xgboost
from common import Case, command, simulated, written

import fles

MENU = """# Λ → p π⁻
[[channel]]
name = "lambda"
pdg = 3122
mass = 1.1157
daughters = ["p+", { particle = "pi-", cuts.chi2_primary.min = 5 }]
cuts = { mass.max = 1.14, chi2_ndf.max = 5 }
"""


def setUpModule():
    global setup, hits, features
    setup = fles.read_setup(simulated("set", "--events", 20, "--embed", "lambda:5") / "setup.toml")
    hits = fles.read_all("set", setup).hits
    hits["deposit"][hits["y"] > 0] = 0
    features = run(MENU).features("lambda")


def run(menu):
    return fles.Pipeline(setup, fles.read_menu(written("menu.toml", menu))).run(hits)


def trained(name="model.json", rounds=30, **parameters):
    labels = (features["odds"] > features["odds"].median()) ^ features["daughter1_dedx"].isna()
    trees = xgboost.train({"objective": "binary:logistic", **parameters}, xgboost.DMatrix(features, labels), rounds)
    trees.save_model(name)
    return trees


class Models(Case):
    def test_scores_are_xgboosts(self):
        self.assertTrue(0.2 < features["daughter1_dedx"].isna().mean() < 0.8 and len(features) > 500)
        for parameters in (
            {},
            {"objective": "binary:logitraw", "base_score": 0.2},
            {"objective": "reg:logistic", "tree_method": "exact", "gamma": 2},
            {"objective": "reg:squarederror", "num_parallel_tree": 3, "subsample": 0.5},
            {"grow_policy": "lossguide", "max_leaves": 9, "base_score": 0.9},
        ):
            expected = trained(**parameters).predict(xgboost.DMatrix(features))
            scores = run(MENU + 'model = "model.json"').table("candidates")["bdt"]
            np.testing.assert_allclose(scores, expected, atol=1e-6, rtol=1e-6, err_msg=str(parameters))

    def test_a_cut_on_the_score_keeps_what_lies_above_it(self):
        passing = (trained().predict(xgboost.DMatrix(features)) >= 0.6).sum()
        for menu in (
            MENU.replace("cuts = { mass", "cuts = { bdt.min = 0.6, mass"),
            MENU + "final_cuts.bdt.min = 0.6\n",
        ):
            self.assertEqual(run(menu + 'model = "model.json"').summary["candidates"], passing)

    def test_a_farms_result_needs_the_models_file_no_more(self):
        Path("é").mkdir()
        trained("é/ü.json")
        command(
            "farm", "set", "--menu", written("é/menu.toml", MENU + "model = 'ü.json'  # trained\n"), "--out", "farm"
        )
        shutil.rmtree("é")
        again = fles.reconstruct("set", "again", menu="farm/menu.toml").table("candidates")
        self.assertGreater(np.ptp(again["bdt"]), 0.5)
        self.assert_same(again, fles.open("farm").table("candidates"))

    def test_a_bad_model_is_refused_with_the_cause(self):
        def refused(cause, name="model.json", more=""):
            with self.assertRaisesRegex(fles.FileError, cause):
                fles.read_menu(written("menu.toml", MENU + (f'model = "{name}"' if name else more)))

        refused("absent.json: cannot open", "absent.json")
        refused("has no model", None, "final_cuts.bdt.min = 0.5")
        trained("model.ubj").dump_model("dump.json", dump_format="json")
        refused("binary model", "model.ubj")
        refused("a dump lacks", "dump.json")
        for parameters, cause in (
            ({"booster": "dart"}, "booster is dart"),
            ({"objective": "multi:softprob", "num_class": 2}, "several scores"),
            ({"objective": "binary:hinge"}, "objective is binary:hinge"),
        ):
            trained(rounds=2, **parameters)
            refused(cause)
        trained(rounds=2)
        text = Path("model.json").read_text()
        for old, new, cause in (
            ('"qt"', '"q_t"', "menu.toml:8: .*model.q_t: .* the nearest is qt"),
            ("daughter1_hits", "daughter2_hits", "no such daughter"),
            ('"feature_names"', '"names"', "no feature names"),
            ('"left_children":[1', '"left_children":[0', "make no tree"),
            ('"left_children":[1,', '"left_children":[', "differ in length"),
            (text[len(text) // 2 :], "", "not a whole model"),
        ):
            written("model.json", text.replace(old, new))
            refused(cause)

    def test_a_damaged_model_is_refused_or_read_alike_from_the_menus_text(self):
        trained(rounds=2, max_depth=2)
        text, draws, refusals = Path("model.json").read_text(), random.Random(1), 0
        for _ in range(200):
            model = json.loads(text)
            tree = draws.choice(model["learner"]["gradient_booster"]["model"]["trees"])
            cells = tree[draws.choice(["left_children", "right_children", "split_indices", "split_conditions"])]
            cells[draws.randrange(len(cells))] = draws.choice([-2, -1, 0, 1, 2, 99, 2**40, 1e300, "x", None, []])
            written("model.json", json.dumps(model))
            try:
                menu = fles.read_menu(written("menu.toml", MENU + 'model = "model.json"'))
            except fles.FileError:
                refusals += 1
                continue
            self.assertEqual(fles.read_menu(written("again.toml", menu.text)).text, menu.text)
        self.assertTrue(40 < refusals < 180, refusals)


unittest.main()
