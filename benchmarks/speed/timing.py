"""What some work costs: wall time, processor time with the database's, and peak memory."""

import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

_DISTURBING_CORES = 0.25


@dataclass
class Cost:
    wall: float = 0.0
    cpu: float = 0.0
    megabytes: float | None = None
    disturbed: bool = False
    """Whether other work used the machine meanwhile."""

    def __str__(self):
        memory = f", {self.megabytes:,.0f} MB" if self.megabytes else ""
        return f"{digits(self.wall)} s ({digits(self.cpu)}){memory}{self.mark}"

    @property
    def mark(self):
        return " †" if self.disturbed else ""


def digits(number):
    return f"{number:,.{0 if number >= 20 else 1 if number >= 2 else 2 if number >= 0.2 else 3}f}"


def processor_seconds(processes):
    """Of these processes and all that they have started, whether finished or not."""
    seconds = 0.0
    for process in processes:
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(one.cpu_times()[:4])
    return seconds


@contextmanager
def watching(*servers):
    """Fills in a `Cost`, whose processor time is that of these servers."""

    def clocks():
        machine, ours = psutil.cpu_times(), processor_seconds({psutil.Process(), *_strangers(servers)})
        return machine.user + machine.nice + machine.system - ours, processor_seconds(servers)

    cost, before, began = Cost(), clocks(), time.perf_counter()
    yield cost
    cost.wall = time.perf_counter() - began
    others, cost.cpu = (late - early for early, late in zip(before, clocks(), strict=True))
    cost.disturbed = others > _DISTURBING_CORES * cost.wall + 0.05


def _strangers(processes):
    return [process for process in processes if psutil.Process() not in process.parents()]


def run(command, *servers, **options):
    """The cost of a command, with the processor time of the servers that it calls."""
    with tempfile.NamedTemporaryFile("r") as report:
        # A direct child of this process would inherit its peak memory.
        timed = [shutil.which("time"), "-f", "%e %U %S %M", "-o", report.name, *map(str, command)]
        with watching(*servers) as cost:
            done = subprocess.run(timed, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        cost.wall, user, system, kilobytes = map(float, report.read().split())
    cost.cpu += user + system
    cost.megabytes = kilobytes * 1024 / 1e6
    return cost


def middle(costs):
    """The run with the median wall time."""
    ordered = sorted(costs, key=lambda cost: cost.wall)
    return ordered[len(ordered) // 2]
