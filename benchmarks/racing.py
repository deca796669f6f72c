"""Timing contenders in turns, each run in a new process, and printing the outcome."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

ROUNDS = 5
PATIENCE_SECONDS = 12  # a contender that has used so much runs no more
_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024  # in ru_maxrss's unit
ratios = []  # (work, peer, the peer's time over ours), for the chart


@dataclass
class Runner:
    name: str
    run: Callable[[], dict]
    check: Callable[[], str] | None = None  # the digest of its ids on the sample
    trials: list[dict] = field(default_factory=list)
    agrees: bool = True

    def times(self, which=0):
        return [trial["seconds"][which] for trial in self.trials if which < len(trial["seconds"])]

    def median(self, which=0):
        return statistics.median(self.times(which))

    @property
    def megabytes(self):
        return statistics.median(trial["peak"] for trial in self.trials) / _MEGABYTE


def contender(name, function, corpus, passes=1, python=sys.executable, copies=1, **options):
    """A function of contenders.py, or "module:function". Several `copies` share the time taken."""

    def run(path):
        request = {"contender": function, "path": str(path), "sample": str(corpus.sample)}
        argument = json.dumps(request | {"passes": passes, "options": options})
        trials = _at_once([python, Path(__file__).with_name("contenders.py"), argument], copies)
        by_pass = zip(*(trial["seconds"] for trial in trials), strict=True)
        return trials[0] | {"seconds": [statistics.mean(times) / copies for times in by_pass]}

    check = (lambda: run(corpus.sample)["ids"]) if "encode" in function else None
    return Runner(name, lambda: run(corpus.path), check)


def _at_once(command, copies):
    """Each child says when it is ready, and starts when its input is closed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = [subprocess.Popen(command, **pipes) for _ in range(copies)]
    for child in children:
        any(line == "ready\n" for line in child.stdout)
    for child in children:
        child.stdin.close()
    outputs = [child.stdout.read() for child in children]
    if {child.wait() for child in children} != {0}:
        raise SystemExit(f"{command} failed")
    return [json.loads(output.splitlines()[-1]) for output in outputs]


def process(name, command, environment=dict):
    """A whole process, from start to exit."""

    def run():
        began = time.perf_counter()
        child = subprocess.Popen(
            command,
            env=os.environ | environment(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        if status:
            raise SystemExit(f"{command} failed")
        return {"seconds": [time.perf_counter() - began], "peak": usage.ru_maxrss, "ids": None}

    return Runner(name, run)


def race(runners, rounds=ROUNDS, patience=PATIENCE_SECONDS):
    """The first is ours. An encoder is timed only while its ids equal the first's."""
    checks = [runner.check and runner.check() for runner in runners]
    for runner, check in zip(runners, checks, strict=True):
        runner.agrees = check == checks[0]
    for _ in range(rounds):
        for runner in runners:
            if runner.agrees and sum(runner.times()) < patience:
                runner.trials.append(runner.run())
                runner.agrees = runner.trials[-1]["ids"] == runners[0].trials[0]["ids"]
    return runners


def spread(values, unit=1):
    middle, low, high = (unit * pick(values) for pick in (statistics.median, min, max))
    return f"{middle:.3g} ({low:.3g}-{high:.3g})"


def print_table(title, headers, rows):
    print(f"\n### {title}\n")
    for row in (headers, ["---"] * len(headers), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def report(title, runners, in_chart=True):
    """Each contender's time, and how many times as fast the first is."""
    ours, rows = runners[0], []
    passes = range(len(ours.trials[0]["seconds"]))
    for runner in runners:
        if not runner.agrees:
            rows.append([runner.name, "gives other ids", *[""] * 2 * len(passes)])
            continue
        cells = []
        for which in passes:
            if not runner.times(which):
                cells += ["", ""]
                continue
            ratio = runner.median(which) / ours.median(which)
            cells += [spread(runner.times(which)), "" if runner is ours else f"{ratio:.3g}×"]
            if in_chart and runner is not ours and which == 0:
                ratios.append((title, runner.name, ratio))
        rows.append([runner.name, *cells, f"{runner.megabytes:,.0f}"])
    times = (
        ["first pass, s", "ratio", "later pass, s", "ratio"]
        if len(passes) > 1
        else ["seconds", "ratio"]
    )
    print_table(title, ["", *times, "peak MB"], rows)
