"""Watches and steers running farms as an operator does. The first argument is the program fles."""

import json
import math
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import typing
import unittest
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FLES = sys.argv.pop(1)
PATIENCE_S = 120  # Only a hang takes so long.
SKIPPED = 77
UNSET = {"fles_run_number"}  # These runs have no number.
OF_DETECTOR = r"fles_(?:link|module|reference)\w+"  # They need raw words and a reference run.
Json = typing.Any
Value = typing.TypeVar("Value")


def wait_for(attempt: typing.Callable[[], Value | None]) -> Value:
    deadline = time.monotonic() + PATIENCE_S
    while not (value := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError("what the test waits for does not happen")
        time.sleep(0.1)
    return value


def get(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE_S) as answer:
        return str(answer.read().decode())


def fles(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([FLES, *arguments], capture_output=True, text=True, timeout=PATIENCE_S, check=False)


def final_status(page: str) -> Json:
    return wait_for(lambda: status if (status := json.loads(get(page + "status.json")))["state"] == "done" else None)


class Process:
    """It runs until the end of a test, and its output can be read meanwhile."""

    def __init__(self, test: unittest.TestCase, folder: Path, *words: str) -> None:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as log:
            self.log = Path(log.name)
            self.child = subprocess.Popen(words, stdout=log, stderr=log)
        test.addCleanup(self.child.wait)
        test.addCleanup(self.child.kill)

    def says(self, pattern: str) -> str:
        """Waits for the pattern, and gives its group."""

        def look() -> re.Match[str] | None:
            has_ended = self.child.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not has_ended, f"it has ended without saying {pattern}: {self.log.read_text()}"
            return match

        return wait_for(look)[1]

    def wait(self) -> int:
        return self.child.wait(PATIENCE_S)


class FarmTest(unittest.TestCase):
    """A farm on more collisions than any test waits for. Its daemons start one by one."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.port = self.reserve_port()
        self.config = self.folder / "farm.toml"
        self.config.write_text(
            f"""
            input.setup = {json.dumps(str(ROOT / "config/setup.toml"))}
            simulation = {{ events = 1000000, rate = 2e6 }}
            output.folder = "out"
            selection.keep = "selected"
            farm = {{ workers = 2, stores = 2, slice_ns = 1, log_format = "json", log_level = "debug" }}
            scheduler.port = {self.port}
            source.read_ahead_hits = 1
            worker = {{ threads = 1, slots = 1 }}
            monitor = {{ port = 0, linger_s = 600 }}
            """
        )

    def reserve_port(self) -> int:
        """Sockets that allow the reuse of their address may share a port, as long as only one of them listens."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def start(self, command: str, *arguments: str) -> Process:
        return Process(self, self.folder, FLES, command, "--config", str(self.config), *arguments)

    def start_run(self) -> None:
        self.workers = [self.start("worker", "--id", id) for id in "01"]
        self.others = [self.start("source"), self.start("builder"), *(self.start("store", "--id", id) for id in "01")]

    def ctl(self, *arguments: str) -> None:
        done = fles("ctl", *arguments, "--config", str(self.config), "--timeout", str(PATIENCE_S))
        self.assertEqual(done.returncode, 0, done.stderr)

    def status(self) -> Json:
        return json.loads(
            fles("status", "--json", f"--scheduler=127.0.0.1:{self.port}", f"--timeout={PATIENCE_S}").stdout
        )

    def status_when(self, condition: typing.Callable[[Json], bool]) -> Json:
        return wait_for(lambda: status if condition(status := self.status()) else None)

    def summary(self) -> Json:
        done = fles("export", str(self.folder / "out"))
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads((self.folder / "out/summary.json").read_text())


class Console(FarmTest):
    def test_steers_a_run(self) -> None:
        scheduler = self.start("scheduler")
        self.assertIn("Waiting for 2 workers.", self.status()["notices"])
        too_early = fles("ctl", "pause", "--config", str(self.config))
        self.assertEqual((too_early.returncode, too_early.stdout), (1, ""))
        self.assertIn("the run has not started", too_early.stderr)

        watch = self.start("status", "--watch", "--json", f"--timeout={PATIENCE_S}")
        self.start_run()
        self.status_when(lambda status: status["totals"]["events"] > 0)
        self.ctl("pause")
        paused = self.status_when(lambda status: status["state"] == "paused" and status["slices"]["open"] == 0)
        later = self.status_when(lambda status: status["run_seconds"] > paused["run_seconds"] + 1)
        self.assertEqual(later["ledger"], paused["ledger"])
        table = fles("status", "--config", str(self.config)).stdout
        self.assertRegex(table, rf"^Run {paused['run']}: paused, (.*\n)+Tracks +{paused['totals']['tracks']} ")
        self.assertRegex(table, r"\nworker 1 +up +0/1 ")

        self.ctl("drain", "--worker", "1")
        self.assertEqual(self.workers[1].wait(), 0)
        self.assertEqual(fles("ctl", "drain", "--worker", "9", "--config", str(self.config)).returncode, 1)
        self.ctl("resume")
        resumed = self.status_when(lambda status: status["ledger"]["done"] > paused["ledger"]["done"])
        self.assertEqual([each["id"] for each in resumed["daemons"] if each["role"] == "worker"], [0])

        watch.says('("state":"running")')
        self.ctl("stop")
        self.assertEqual([each.wait() for each in [scheduler, watch, self.workers[0], *self.others]], [0] * 7)
        last = json.loads(watch.log.read_text().splitlines()[-1])
        self.assertEqual((last["state"], last["ledger"]["done"]), ("done", self.summary()["slices_done"]))

        lines = [json.loads(line) for line in self.workers[0].log.read_text().splitlines()]
        self.assertEqual(
            {(line["daemon"], line["run"]) for line in lines if "slice" in line}, {("worker 0", last["run"])}
        )

    def test_keeps_the_totals_through_restarts(self) -> None:
        scheduler = self.start("scheduler")
        page = self.start("monitor").says(r"(http://\S+/)metrics")
        self.start_run()
        before = self.status_when(lambda status: status["totals"]["events"] > 0)
        for daemon in (scheduler, *self.others[2:]):
            daemon.child.kill()
            daemon.wait()
        scheduler = self.start("scheduler")
        self.others[2:] = [self.start("store", "--id", id) for id in "01"]
        after = self.status_when(lambda status: status["state"] == "running")
        self.assertEqual(after["run"], before["run"])
        self.assertGreaterEqual(after["totals"]["events"], before["totals"]["events"])

        # The monitor has found the new scheduler once that knows its address.
        wait_for(lambda: page in fles("status", "--config", str(self.config)).stdout)
        self.ctl("stop")
        self.assertEqual(scheduler.wait(), 0)
        last, summary = final_status(page), self.summary()
        for key in ("events", "tracks", "hits", "candidates"):
            self.assertEqual(last["totals"][key], summary[key], key)
        self.assertEqual(last["ledger"]["dropped"], summary["slices_dropped"])
        self.assertAlmostEqual(last["ledger"]["lost_seconds"] * 1e9, summary["dead_time_ns"], places=3)

    def test_needs_a_key_that_is_allowed(self) -> None:
        for name in ("farm", "stranger"):
            self.assertEqual(fles("keygen", str(self.folder / name)).returncode, 0)
        stranger = self.folder / "stranger.toml"
        stranger.write_text(self.config.read_text() + 'access = { key = "stranger.key", farm_key = "farm.pub" }')
        self.config.write_text(self.config.read_text() + 'access.key = "farm.key"')
        self.start("scheduler").says("(Listening)")
        for command in (["status"], ["ctl", "stop"], ["monitor"]):
            self.assertIn("turns us away", fles(*command, "--config", str(stranger)).stderr)
        self.assertIn("Run waiting", fles("status", "--config", str(self.config)).stdout)
        self.ctl("stop")

    def test_says_what_is_wrong(self) -> None:
        for command in (["status"], ["ctl", "stop"]):
            done = fles(*command, "--config", str(self.config), "--timeout", "1")
            message = f"fles: no scheduler at 127.0.0.1:{self.port} has answered in 1 s\n"
            self.assertEqual((done.returncode, done.stderr), (1, message))
        for command in (["ctl"], ["ctl", "halt"], ["ctl", "stop", "--worker", "1"]):
            self.assertEqual(fles(*command, "--config", str(self.config)).returncode, 2)


class Demo(FarmTest):
    def test_keeps_its_page_until_ctrl_c(self) -> None:
        demo = Process(self, self.folder, FLES, "demo", "--events=10", "--linger=600", f"--out={self.folder}/out")
        page = demo.says(r"Live page: (\S+)\n")
        demo.says("(Ctrl-C)")
        status = final_status(page)
        candidates = len((self.folder / "out/candidates.csv").read_text().splitlines()) - 1
        self.assertEqual(sum(sum(channel["counts"]) for channel in status["channels"]), candidates)
        self.assertIn("<title>fles</title>", get(page))
        demo.child.send_signal(signal.SIGINT)
        self.assertEqual(demo.wait(), 0)
        self.assertRaises(urllib.error.URLError, get, page)


class ScrapedFarm(FarmTest):
    def start_prometheus(self, target: str) -> None:
        """With the shipped files, and only their target and pace changed."""
        files = Path(shutil.copytree(ROOT / "deploy/prometheus", self.folder / "prometheus"))
        for name, old, new in [("targets.yml", "127.0.0.1:9464", target), ("prometheus.yml", ": 2s", ": 1s")]:
            (files / name).write_text((files / name).read_text().replace(old, new))
        address = f"127.0.0.1:{self.reserve_port()}"
        options = [f"--config.file={files}/prometheus.yml", f"--storage.tsdb.path={files}/data"]
        Process(self, self.folder, "prometheus", *options, f"--web.listen-address={address}").says("(Server is ready)")
        self.api = f"http://{address}/api/v1/"

    def ask(self, path: str, **parameters: str | float) -> Json:
        return json.loads(get(f"{self.api}{path}?{urllib.parse.urlencode(parameters)}"))["data"]

    def values(self, query: str) -> list[float]:
        return [float(series["value"][1]) for series in self.ask("query", query=query)["result"]]

    def run_panels(self, farm: str, since: float, *boards: str) -> dict[str, float]:
        """Demands a number from every query, and gives those of the panels that show just one."""
        figures = {}
        for board in boards:
            for panel in json.loads((ROOT / f"deploy/grafana/dashboards/{board}.json").read_text())["panels"]:
                for target in panel["targets"]:
                    query = target["expr"].replace("$farm", farm).replace("$__rate_interval", "1m")
                    if set(re.findall(r"fles_\w+", query)) & UNSET:
                        continue
                    if target["instant"]:
                        (figures[panel["title"]],) = self.values(query)
                        continue
                    # The last step must not lie before the last scrape.
                    found = self.ask("query_range", query=query, start=since, end=time.time() + 1, step=1)["result"]
                    self.assertTrue(any(math.isfinite(float(y)) for each in found for _, y in each["values"]), query)
                    for label in re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]):
                        self.assertTrue(any(label in each["metric"] for each in found), query)
        return figures


class Prometheus(ScrapedFarm):
    def test_feeds_every_panel_and_agrees_with_the_ledger(self) -> None:
        since = time.time()
        scheduler = self.start("scheduler")
        monitor = self.start("monitor").says(r"http://(\S+)/metrics")
        self.start_prometheus(monitor)
        wait_for(lambda: self.values("fles_daemons"))
        self.assertEqual(get(f"http://{monitor}/healthz"), "ok\n")
        self.assertEqual(self.ask("label/instance/values", **{"match[]": "fles_run_seconds"}), [monitor])

        self.start_run()
        self.status_when(lambda status: status["totals"]["events"] > 0)
        self.ctl("pause")
        wait_for(lambda: self.values("count(count_over_time(fles_worker_threads[1m]) > 1) == 2"))
        self.workers[1].child.kill()
        wait_for(lambda: self.values('fles_daemons_lost_total{role="worker"} == 1'))
        self.assertEqual(self.values('{id="1", role!="store", __name__!~"fles_store_.*"}'), [])
        self.ctl("resume")
        self.ctl("drain")
        self.assertEqual(scheduler.wait(), 0)
        wait_for(lambda: self.values('fles_run_state{state="done"} == 1'))

        summary = self.summary()
        figures = self.run_panels(monitor, since, "event-rates", "workers", "data-quality")
        expected = {
            "Collisions": summary["events"],
            "Selected": summary["events_selected"],
            "Slices done": summary["slices_done"],
            "Slices lost": 0,
            "Live time": 1,
            "Workers died": 1,
        }
        self.assertEqual({title: figures[title] for title in expected}, expected)
        for key, queries in {
            "slices_done": ["fles_slice_latency_seconds_count", 'fles_stage_seconds_count{stage="tracking"}'],
            "hits": ["fles_hits_total", "sum(fles_station_hits_total)"],
            "tracks": ["fles_tracks_total", "fles_track_chi2_per_ndf_count"],
            "events": ["fles_event_tracks_count", 'fles_vertex_offset_meters_count{axis="z"}'],
        }.items():
            for query in queries:
                self.assertEqual(self.values(query), [summary[key]], query)
        self.assertAlmostEqual(self.values("fles_live_seconds_total * 1e9")[0], summary["live_time_ns"], places=3)
        self.assertEqual(figures["Slices retried"], summary["slices_retried"])

        metrics = get(f"http://{monitor}/metrics")
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        alerts = (ROOT / "deploy/prometheus/alerts.yml").read_text()
        for name in set(re.findall(r"fles_\w+", alerts)) - UNSET:
            self.assertTrue(re.match(OF_DETECTOR, name) or self.values(name), name)
        for name in re.findall(r"# TYPE (\w+)", metrics):
            self.assertIn(f"`{name}", (ROOT / "docs/reference/metrics.md").read_text())

    def test_accepts_the_configuration_and_the_alerts(self) -> None:
        for words in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts_test.yml"]):
            subprocess.run(["promtool", *words], cwd=ROOT / "deploy/prometheus", check=True)


class Detector(ScrapedFarm):
    """Short runs of raw words, against a reference at ten times their beam rate."""

    def simulate(self, name: str, *options: str) -> None:
        setup, out = f"--setup={ROOT}/config/setup.toml", f"--out={self.folder / name}"
        done = fles("simulate", setup, out, "--format=tsa", "--threads=1", *options)
        self.assertEqual(done.returncode, 0, done.stderr)

    def configure(self, name: str, monitor: str = "") -> None:
        """All runs have the first one's setup, which masks nothing."""
        self.config.write_text(
            f"""
            input = {{ from = "{name}", setup = "reference/setup.toml" }}
            output.folder = "{name}-run"
            selection.keep = "selected"
            farm = {{ sources = 2, slice_ns = 20000 }}
            scheduler.port = {self.port}
            worker.threads = 1
            monitor = {{ port = 0 {monitor} }}
            """
        )

    def run_farm(self, monitor: str = "") -> Json:
        """Gives the run's last status, as the monitor has it if there is one."""
        scheduler = self.start("scheduler")
        wait_for(lambda: monitor in fles("status", "--config", str(self.config)).stdout)
        sources = [self.start("source", "--id", id) for id in "01"]
        for daemon in [*sources, *map(self.start, ("builder", "worker", "store")), scheduler]:
            self.assertEqual(daemon.wait(), 0, daemon.log.read_text())
        run = scheduler.says(r"Starting run (\w+)")

        def last() -> Json:
            status = json.loads(get(f"http://{monitor}/status.json"))
            return status if status["run"] == run and status["state"] in ("done", "idle") else None

        return wait_for(last) if monitor else None

    def test_shows_faults_and_nothing_else(self) -> None:
        self.simulate("reference", "--events=150", "--rate=1e6", "--seed=1")
        self.simulate("sound", "--events=100", "--rate=1e5", "--seed=2")
        hot_channels = ["--hot-channels=2e-6", "--hot-hz=5e7", "--dead-time-ns=0"]
        self.simulate("faulty", "--events=100", "--rate=1e5", "--seed=3", *hot_channels)
        self.configure("reference")
        self.run_farm()

        # One monitor watches both runs.
        self.configure("sound", ', reference = "reference-run"')
        service = self.folder / "service.toml"
        service.write_text(self.config.read_text().replace("farm = {", "farm = { service = true,"))
        monitor = Process(self, self.folder, FLES, "monitor", f"--config={service}").says(r"http://(\S+)/metrics")
        status = self.run_farm(monitor)
        self.assertEqual((status["links"]["named"], status["modules"]["named"]), ([], []))
        self.assertGreater(status["modules"]["good"], 50)
        summary = json.loads((self.folder / "sound/simulation.json").read_text())
        self.assertEqual(status["links"]["bytes"], 4 * summary["counts"]["digis"])

        # The run expects a link that never sends, and knows nothing of the one that has its modules.
        mapping = self.folder / "faulty/mapping.toml"
        mapping.write_text(mapping.read_text().replace("eq_id = 0x1006,", "eq_id = 0x2006,"))
        self.configure("faulty")
        since = time.time()
        self.start_prometheus(monitor)
        status = self.run_farm(monitor)
        links = [(link["name"], link["state"], link["last_error"]) for link in status["links"]["named"]]
        self.assertEqual(links, [("0x2006", "silent", "components_missing")])
        faults = {int(module["name"], 16): module["state"] for module in status["modules"]["named"]}
        noisy = tomllib.loads((self.folder / "faulty/setup.toml").read_text())["module"]
        cut_off = {
            board["address"] for board in tomllib.loads(mapping.read_text())["board"] if board["eq_id"] == 0x2006
        }
        hot = {module["address"] for module in noisy if module.get("masked_channels")} - cut_off
        # The link's outer modules have too few samples to be judged so soon.
        dead = cut_off & faults.keys()
        self.assertTrue(hot and dead)
        self.assertEqual(faults, dict.fromkeys(hot, "hot") | dict.fromkeys(dead, "dead"))

        wait_for(lambda: self.values('count_over_time(fles_module_fault{state="dead"}[1m]) > 1'))
        wait_for(lambda: self.values(f'fles_modules{{state="hot"}} == {len(hot)}'))
        wait_for(lambda: self.values("count_over_time(fles_link_silent[1m]) > 1 and fles_link_silent == 1"))
        figures = self.run_panels(monitor, since, "detector")
        self.assertEqual((figures["Links"], figures["Silent links"]), (status["links"]["count"], 1))
        for name in set(re.findall(OF_DETECTOR, (ROOT / "deploy/prometheus/alerts.yml").read_text())):
            self.assertTrue(self.values(name), name)

    def test_refuses_a_reference_that_is_too_short(self) -> None:
        done = fles("farm", "--simulate", "--events=10", "--threads=1", f"--out={self.folder}/short")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.config.write_text(self.config.read_text().replace("monitor = {", 'monitor = { reference = "short",'))
        refused = fles("monitor", "--config", str(self.config))
        self.assertEqual(refused.returncode, 1)
        self.assertRegex(refused.stderr, r"^fles: monitor.reference .*/short: the run .* too short")


if __name__ == "__main__":
    if {"Prometheus", "Detector"} & set(sys.argv) and not (shutil.which("prometheus") and shutil.which("promtool")):
        print("prometheus is not installed")
        sys.exit(SKIPPED)
    unittest.main()
