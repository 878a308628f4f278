#!/usr/bin/env python3
"""A service on eleven hosts, which are network namespaces, takes run after run while its daemons are killed at random.

The runs take turns: archives of link groups, their publishers, and the publishers of four build nodes. The menu changes
with every run. Each result must equal that of `fles reco` in the time that its ledger calls live. It exits with 77
where it may not make namespaces.
"""

import argparse
import collections
import contextlib
import csv
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
import runs  # noqa: E402

SKIPPED = 77
BUILD_NODES = 4
STORES = 2
ENTRY_NODES = 4
HOSTS = 1 + ENTRY_NODES + BUILD_NODES + STORES
HEAD = 0
FIRST_PORT = 6000
BEAM = ["--events", "60", "--rate", "1e4", "--noise-hz", "1", "--format", "tsa"]
TIMESLICES_PER_S = 4
MEAN_CALM_S = 1.5
KINDS = ("archives", "link groups", "build nodes")
# Of the second third of a soak, which has seen every kind of run.
MOST_MEMORY_GROWTH = 1.1


def address_of(host: int) -> str:
    return f"192.0.2.{host + 1}"


def make_hosts(stack: contextlib.ExitStack) -> list[str]:
    """Each has only loopback and its link to a bridge on the first."""
    names = [f"fles-{os.getpid()}-{host}" for host in range(HOSTS)]
    for host, name in enumerate(names):
        runs.run("ip", "netns", "add", name)
        stack.callback(runs.run, "ip", "netns", "delete", name)
        if host == HEAD:
            runs.run("ip", "-n", name, "link", "add", "name", "wire", "type", "bridge")
        else:
            peer = ["peer", "name", f"port{host}", "netns", names[HEAD]]
            runs.run("ip", "-n", name, "link", "add", "name", "wire", "type", "veth", *peer)
            runs.run("ip", "-n", names[HEAD], "link", "set", "dev", f"port{host}", "master", "wire", "up")
        runs.run("ip", "-n", name, "address", "add", f"{address_of(host)}/24", "dev", "wire")
        for device in ("wire", "lo"):
            runs.run("ip", "-n", name, "link", "set", "dev", device, "up")
    return names


def rows_of(table: Path) -> list[dict[str, str]]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def events_of(result: Path) -> list[dict[str, str]]:
    """With their tracks and candidates, and without the numbers that count rows."""
    events = {row.pop("event_id"): row for row in rows_of(result / "events.csv")}
    for table in ("tracks", "candidates"):
        for row in rows_of(result / f"{table}.csv"):
            values = [value for name, value in row.items() if name not in ("event_id", "track_id", "track_ids")]
            if (event := events.get(row["event_id"])) is not None:
                event[table + "_rows"] = event.get(table + "_rows", "") + ",".join(values)
    return list(events.values())


def check_live_time(result: Path, expected: Path) -> int:
    """Returns the number of events in it."""
    ledger = rows_of(result / "ledger.csv")
    for earlier, later in zip(ledger, ledger[1:], strict=False):
        runs.require(earlier["end_ns"] == later["begin_ns"], f"the ledger has a hole before slice {later['slice']}")
    live = [(int(row["begin_ns"]), int(row["end_ns"])) for row in ledger if row["outcome"] == "done"]
    found = [event for event in events_of(result) if event["live"] == "1"]
    known = events_of(expected)
    for event in found:
        runs.require(event in known, f"the live event at {event['t']} ns is not that of fles reco")
    for event in known:
        times = int(event["hits_begin_ns"]), int(event["hits_end_ns"])
        is_live = all(any(begin <= ns < end for begin, end in live) for ns in times)
        runs.require(event in found or not is_live, f"the event at {event['t']} ns is missing from live time")
    return len(found)


class Service:
    def __init__(self, stack: contextlib.ExitStack, hosts: list[str], options: argparse.Namespace, folder: Path):
        self.hosts, self.fles, self.sources, self.folder = hosts, options.fles, options.sources, folder
        self.dice = random.Random(options.seed)
        self.tally: collections.Counter[str] = collections.Counter()
        self.homes = {("scheduler", 0): HEAD, ("monitor", 0): HEAD}
        self.homes |= {("source", id_): 1 + id_ % ENTRY_NODES for id_ in range(self.sources)}
        for role in ("builder", "worker"):
            self.homes |= {(role, id_): 1 + ENTRY_NODES + id_ for id_ in range(BUILD_NODES)}
        self.homes |= {("store", id_): 1 + ENTRY_NODES + BUILD_NODES + id_ for id_ in range(STORES)}
        # A soak watches the first of each role for growth, which a restart would hide.
        self.watched = [daemon for daemon in self.homes if daemon[1] == 0 and options.soak > 0]
        self.processes: dict[tuple[str, int], subprocess.Popen[bytes]] = {}
        stack.callback(self.kill_all)
        self.configure("archives")
        for daemon in self.homes:
            self.start(daemon)

    def configure(self, kind: str) -> None:
        count = BUILD_NODES if kind == "build nodes" else self.sources
        names = [f"tcp://{address_of(HEAD)}:{FIRST_PORT + id_}" for id_ in range(count)]
        if kind == "archives":
            names = [f"groups/digis-{id_}.tsa" for id_ in range(count)]
        (self.folder / "farm.toml").write_text(
            '[input]\nsetup = "whole/setup.toml"\nmapping = "whole/mapping.toml"\n'
            + f"build_nodes = {json.dumps(kind == 'build nodes')}\n"
            + "".join(f'[[input.source]]\nfrom = "{name}"\n' for name in names)
            + f'[output]\nfolder = "runs"\n[selection]\nmenu = "menu.toml"\n[scheduler]\nhost = "{address_of(HEAD)}"\n'
            + f"[farm]\nservice = true\nshared_memory = false\nbuilders = {BUILD_NODES}\nworkers = {BUILD_NODES}\n"
            + f'stores = {STORES}\n[worker]\nbackend = "simd"\nthreads = 1\npin = false\n'
            + '[store]\nleast_free_mb = 0\n[access]\nkey = "farm.key"\n'
        )

    def on(self, host: int) -> list[str | Path]:
        return ["ip", "netns", "exec", self.hosts[host], self.fles]

    def start(self, daemon: tuple[str, int]) -> None:
        role, id_ = daemon
        host = self.homes[daemon]
        words = [*self.on(host), role, "--config", self.folder / "farm.toml", "--interface", address_of(host)]
        words += [] if host == HEAD else ["--id", str(id_)]
        with (self.folder / f"{role}.log").open("a") as log:
            # The delay stretches a replay over several kills.
            environment = os.environ | {"FLES_DRILL": "delay_ms=600", "TMPDIR": str(self.folder)}
            self.processes[daemon] = subprocess.Popen(words, stdout=log, stderr=log, env=environment)

    def kill_all(self) -> None:
        for process in self.processes.values():
            process.kill()
            process.wait()

    def strike(self) -> None:
        time.sleep(self.dice.expovariate(1 / MEAN_CALM_S))
        for daemon, process in self.processes.items():
            runs.require(process.poll() is None, f"{daemon} has ended by itself")
        victims = [daemon for daemon in self.homes if daemon not in self.watched]
        role = self.dice.choice(sorted({role for role, _ in victims}))
        daemon = self.dice.choice([daemon for daemon in victims if daemon[0] == role])
        self.processes[daemon].kill()
        self.processes[daemon].wait()
        self.start(daemon)
        self.tally[f"{role}s killed"] += 1

    def ask(self, *words: str) -> str:
        return runs.run(*self.on(HEAD), *words, "--config", self.folder / "farm.toml", "--timeout", "200")

    def state(self) -> str:
        return json.loads(self.ask("status", "--json"))["state"]

    def publish(self, kind: str) -> None:
        split = ["--build-nodes", str(BUILD_NODES)] if kind == "build nodes" else ["--link-groups", str(self.sources)]
        words = [*self.on(HEAD), "simulate", "--setup", runs.ROOT / "config/setup.toml", *BEAM, *split]
        words += ["--out", self.folder / "published", "--publish", f"tcp://{address_of(HEAD)}:{FIRST_PORT}"]
        shutil.rmtree(self.folder / "published", ignore_errors=True)
        publisher = subprocess.Popen([*words, "--publish-hz", str(TIMESLICES_PER_S)], stdout=subprocess.DEVNULL)
        self.processes["publisher", 0] = publisher

    def take_run(self, number: int, kind: str, menu: Path) -> Path:
        self.configure(kind)
        shutil.copy(menu, self.folder / "menu.toml")
        self.ask("ctl", "start", "--run", str(number))
        (self.folder / "menu.toml").write_text("The next menu is being typed.")
        deadline = time.monotonic() + runs.PATIENCE_S
        if kind != "archives":
            self.publish(kind)
            publisher = self.processes.pop(("publisher", 0))
            try:
                while publisher.poll() is None:
                    runs.require(time.monotonic() < deadline, "the publisher does not get rid of its data")
                    self.strike()
            finally:
                publisher.kill()
                publisher.wait()
            time.sleep(2)
            # The last kill may have been the scheduler's.
            while self.state() == "waiting":
                runs.require(time.monotonic() < deadline, f"run {number} does not go on")
            self.ask("ctl", "drain")
        while self.state() != "idle":
            runs.require(time.monotonic() < deadline, f"run {number} does not end")
            self.strike()
        result = self.folder / "runs" / str(number)
        runs.run(self.fles, "export", result)
        return result

    def usage(self) -> dict[str, tuple[int, int]]:
        """The resident kB and the open files of each daemon that is watched."""
        time.sleep(1)
        found = {}
        for daemon in self.watched:
            process = Path(f"/proc/{self.processes[daemon].pid}")
            pages = int((process / "statm").read_text().split()[1])
            found[daemon[0]] = (pages * os.sysconf("SC_PAGE_SIZE") // 1024, len(list((process / "fd").iterdir())))
        return found


def prepare(fles: Path, folder: Path, sources: int) -> list[tuple[Path, Path]]:
    """Returns two menus, each with the result of the whole input."""
    simulate = [fles, "simulate", "--setup", runs.ROOT / "config/setup.toml", *BEAM]
    runs.run(*simulate, "--out", folder / "whole")
    runs.run(*simulate, "--link-groups", str(sources), "--out", folder / "groups")
    runs.run(fles, "keygen", folder / "farm")
    menus = []
    for name, more in (("first", ""), ("second", '\n[[line]]\nname = "third"\nprescale = 3\n')):
        menu = folder / f"{name}.toml"
        menu.write_text((runs.ROOT / "config/menu.toml").read_text() + more)
        runs.run(fles, "reco", folder / "whole", *runs.JOB, "--menu", menu, "--out", folder / name)
        menus.append((menu, folder / name))
    return menus


def check_growth(usages: list[dict[str, tuple[int, int]]]) -> None:
    third = len(usages) // 3
    for role in usages[0]:
        earlier, later = ([usage[role] for usage in part] for part in (usages[third : 2 * third], usages[-third:]))
        memory, files = ([statistics.median(each[i] for each in part) for part in (earlier, later)] for i in (0, 1))
        print(f"{role}: from {memory[0]:.0f} to {memory[1]:.0f} kB, from {files[0]:.0f} to {files[1]:.0f} open files")
        runs.require(memory[1] <= MOST_MEMORY_GROWTH * memory[0] and files[1] <= files[0] + 1, f"the {role} grows")


def take_runs(service: Service, menus: list[tuple[Path, Path]], seconds: float) -> None:
    until = time.monotonic() + seconds
    usages = []
    while len(usages) < len(KINDS) or time.monotonic() < until:
        count = len(usages)
        kind, (menu, expected) = KINDS[count % len(KINDS)], menus[count % len(menus)]
        result = service.take_run(1000 + count, kind, menu)
        events = check_live_time(result, expected)
        print(f"Run {result.name}, from {kind}: {events} of {len(events_of(expected))} events are live", flush=True)
        if kind == "archives" and not any(row["outcome"] == "failed" for row in rows_of(result / "ledger.csv")):
            runs.check_tables(result, expected)
        service.tally.update({"runs": 1, "live events": events})
        usages.append(service.usage())
        shutil.rmtree(result)
    print(", ".join(f"{name}: {count}" for name, count in sorted(service.tally.items())))
    runs.require(service.tally["live events"] > 0, "no event was live")
    check_growth(usages)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fles", type=lambda name: Path(name).resolve())
    parser.add_argument("--sources", type=int, default=32)
    parser.add_argument("--seed", type=int, default=1, help="of the kills; where they strike also depends on timing")
    parser.add_argument("--soak", type=float, default=0, help="go on for so many seconds, and check for growth")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        try:
            hosts = make_hosts(stack)
        except (runs.Broken, FileNotFoundError) as error:
            print(f"Skipped: this needs iproute2 and the right to make network namespaces: {error}")
            return SKIPPED
        folder = Path(tempfile.mkdtemp(prefix="fles-beam-time-"))
        try:
            menus = prepare(options.fles, folder, options.sources)
            take_runs(Service(stack, hosts, options, folder), menus, options.soak)
        except (runs.Broken, subprocess.TimeoutExpired) as error:
            print(f"Failed: {error}\nThe files and the logs are in {folder}")
            return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
