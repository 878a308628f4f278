"""A farm on two hosts, which are network namespaces, with CURVE on a link that loses packets and breaks.

Usage: network_test.py FLES. It exits with 77 where it may not make namespaces.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import runs

SKIPPED = 77
COLLISIONS = 24
LOSS_PERCENT = 3
# Each namespace has only loopback and its end of the link.
ADDRESSES = ("192.0.2.1", "192.0.2.2")
NEAR, FAR = 0, 1


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + runs.PATIENCE_S
    while not condition():
        runs.require(time.monotonic() < deadline, f"waited in vain until {what}")
        time.sleep(0.02)


class Hosts:
    """Two namespaces and the link between them, until the stack is left."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.names = [f"fles-{os.getpid()}-{host}" for host in (NEAR, FAR)]
        for name in self.names:
            runs.run("ip", "netns", "add", name)
            stack.callback(runs.run, "ip", "netns", "delete", name)
        peer = ["peer", "name", "wire", "netns", self.names[FAR]]
        runs.run("ip", "-n", self.names[NEAR], "link", "add", "name", "wire", "type", "veth", *peer)
        for host, name in enumerate(self.names):
            runs.run("ip", "-n", name, "address", "add", f"{ADDRESSES[host]}/30", "dev", "wire")
            # Otherwise one packet stands for dozens.
            runs.run("ip", "-n", name, "link", "set", "dev", "wire", "gso_max_segs", "1", "up")
            runs.run("ip", "-n", name, "link", "set", "dev", "lo", "up")
        self.lose(0)

    def on(self, host: int) -> list[str]:
        return ["ip", "netns", "exec", self.names[host]]

    def lose(self, percent: int) -> None:
        """Of the packets in each direction, from now on."""
        chance = f"numgen random mod 1000 < {10 * percent}" if percent < 100 else ""
        rules = (
            "add table ip faults; add chain ip faults input { type filter hook input priority 0; };"
            f'flush chain ip faults input; add rule ip faults input iifname "wire" {chance} counter drop'
        )
        for host in (NEAR, FAR):
            runs.run(*self.on(host), "nft", rules)

    def packets_lost(self) -> int:
        """Since the last change."""
        lost = 0
        for host in (NEAR, FAR):
            rule = json.loads(runs.run(*self.on(host), "nft", "--json", "list table ip faults"))["nftables"][-1]["rule"]
            lost += sum(part["counter"]["packets"] for part in rule["expr"] if "counter" in part)
        return lost


class Farm:
    """The scheduler is near, and each host has a source and a store. The test adds builders and workers."""

    def __init__(self, stack: contextlib.ExitStack, hosts: Hosts, fles: Path, folder: Path, name: str) -> None:
        self.stack, self.hosts, self.fles, self.folder = stack, hosts, fles, folder
        self.result = folder / name
        self.config = folder / f"{name}.toml"
        self.config.write_text(
            f'[input]\nfrom = "input"\n[output]\nfolder = "{name}"\n[scheduler]\nhost = "{ADDRESSES[NEAR]}"\n'
            "[farm]\nsources = 2\nstores = 2\nslice_ns = 1\ntimeout_s = 3\n"
            '[source]\nread_ahead_hits = 1\ntimeout_s = 1000\n[worker]\nbackend = "simd"\nthreads = 1\n'
            '[access]\nkey = "farm.key"\n'
        )
        self.scheduler = self.start(NEAR, "scheduler")
        for host in (NEAR, FAR):
            self.start(host, "source", "--id", str(host))
            self.start(host, "store", "--id", str(host))

    def start(self, host: int, *words: str, faults: str = "") -> subprocess.Popen[bytes]:
        log = self.stack.enter_context(self.log_of(words[0]).open("a"))
        options = ["--config", str(self.config), "--interface", ADDRESSES[host]]
        command = [*self.hosts.on(host), str(self.fles), *words, *options]
        daemon = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"FLES_DRILL": faults})
        self.stack.callback(daemon.wait)
        self.stack.callback(daemon.kill)
        return daemon

    def log_of(self, role: str) -> Path:
        return self.result.with_suffix(f".{role}.log")

    def cut_in_mid_run(self, host: int) -> None:
        """Starts a worker, and breaks the link while that is in a slice."""
        worker = self.start(host, "worker", "--id", "0", faults="freeze=5")
        wait_until(lambda: ") T " in Path(f"/proc/{worker.pid}/stat").read_text(), "the worker is in mid-run")
        log = self.log_of("scheduler")
        before = len(log.read_text())
        self.hosts.lose(100)
        worker.send_signal(signal.SIGCONT)
        wait_until(lambda: "store 1 has been silent" in log.read_text()[before:], "the scheduler misses the far host")

    def finish(self) -> None:
        runs.require(self.scheduler.wait(runs.PATIENCE_S) == 0, "the scheduler has failed")
        runs.run(self.fles, "export", self.result)
        runs.check_ledger(self.result)
        runs.check_tables(self.result, self.folder / "expected")


def outlive_a_partition(farm: Farm) -> None:
    """Hits and results cross a bad link, which breaks and comes back."""
    farm.hosts.lose(LOSS_PERCENT)
    farm.start(FAR, "builder")
    farm.cut_in_mid_run(NEAR)
    farm.hosts.lose(LOSS_PERCENT)
    farm.finish()
    runs.require(farm.hosts.packets_lost() > 0, "no packet was lost")


def take_over_from_the_far_side(farm: Farm) -> None:
    """The near host takes on the slices of a builder and a worker that are cut off, and that then come back."""
    farm.hosts.lose(0)
    farm.start(FAR, "builder")
    farm.cut_in_mid_run(FAR)
    farm.start(NEAR, "builder", "--id", "1")
    farm.start(NEAR, "worker", "--id", "1")
    wait_until(lambda: "worker 1 has joined" in farm.log_of("scheduler").read_text(), "the near worker joins")
    farm.hosts.lose(0)
    farm.finish()


def main(fles: Path) -> int:
    with contextlib.ExitStack() as stack:
        try:
            hosts = Hosts(stack)
        except (runs.Broken, FileNotFoundError) as error:
            print(f"Skipped: this needs iproute2, nftables and the right to make network namespaces: {error}")
            return SKIPPED
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fles-network-")))
        runs.prepare(fles, folder, COLLISIONS, seed=1)
        runs.run(fles, "keygen", folder / "farm")
        for case in (outlive_a_partition, take_over_from_the_far_side):
            try:
                with contextlib.ExitStack() as daemons:
                    case(Farm(daemons, hosts, fles, folder, case.__name__))
            except (runs.Broken, subprocess.TimeoutExpired) as error:
                for log in sorted(folder.glob(f"{case.__name__}.*.log")):
                    print(log.read_text())
                print(f"Failed: {case.__name__}: {error}")
                return 1
            print(f"Passed: {case.__name__}")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
