"""usage: kills.py COUNT [SEED [FIRST]]

Runs mixed launches, many at once, and signals their processes at random moments. Prints each one
that hangs, that ends in a way that its signal does not allow, or that leaves something behind.
The current folder must have the programs ./openmpi, ./mpich and ./pmi2_client.
"""

import collections
import concurrent.futures
import os
import random
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bed

AT_ONCE = 12
ROUND = 250
INPUT = b"0123456789abcde\n" * 20000

# The last rank is told how to end. Each leaves a process of its own session behind, if told to.
RANK = """
[ $3 = tidy ] || setsid sleep 1000 >/dev/null 2>&1 </dev/null &
[ $2 = deaf ] || echo "read $(wc -c)"
echo "rank $MUSTER_RANK$MUSTER_FARM_LINE."
[ $1 != hold ] || exec sleep 1000
[ ${MUSTER_RANK:-$((MUSTER_FARM_LINE - 1))} != $(($4 - 1)) ] || exit $1
"""


class Launch:
    """A random command, and what it must do if it is left alone."""

    def __init__(self, seed, number):
        self.name = f"{seed}-{number}"
        self.random = dice = random.Random(self.name)
        self.kind = dice.choice(["run"] * 8 + ["srun", "mpirun", "poe", "farm", "farm"])
        self.place = dice.choice(["here"] * 3 + ["hosts"] * 3 + ["pool", "step"])
        self.hosts = dice.sample(bed.HOSTS, dice.randint(1, len(bed.HOSTS)))
        self.size = dice.randint(1, 5)
        self.victim = dice.choice([None, None, "rank", "agent", "keeper", "launcher"])
        self.signal = dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        # A job that holds cannot end by itself, so its status must come from the signal.
        self.holds = bool(self.victim) and self.kind != "farm" and dice.random() < 0.4
        self.status = 0
        self.error = {"srun": 1, "mpirun": 1, "poe": 255}.get(self.kind, 125)
        self.input = b""
        self.env = dict(os.environ, SOAK_LAUNCH=self.name, MUSTER_FANOUT=dice.choice(["2", "16"]))
        if self.place in ("here", "hosts"):
            self.env["MUSTER_POOL"] = "none"
            del self.env["HWLOC_SYNTHETIC"]
        self.words = ["muster", self.kind] + getattr(self, self.kind)()

    def maybe(self, chance, *words):
        return list(words) if self.random.random() < chance else []

    def on_hosts(self, option):
        return [option, ",".join(self.hosts[: self.size])] if self.place == "hosts" else []

    def script(self, readers=0):
        self.status = self.random.choice([0, 0, 0, 7])
        self.input = INPUT if readers else b""
        first = self.kind == "farm"
        self.lines = [f"rank {rank + first}." for rank in range(self.size)]
        self.lines += [f"read {len(INPUT)}"] * bool(readers)
        return ["sh", "rank", "hold" if self.holds else str(self.status), "reads" if readers else "deaf",
                self.random.choice(["tidy", "untidy"]), str(self.size)]

    def program(self, readers=0):
        name = self.random.choice(["script"] * 30 + ["pmi2_client"] * 4 + ["openmpi", "mpich"])
        # MPICH 4.0 can hang by itself over TCP.
        if name == "script" or (name == "pmi2_client" and self.holds) or (name == "mpich" and self.place != "here"):
            return self.script(readers)
        self.size = min(self.size, 3)
        self.lines = [f"world of {self.size}"]
        return [f"./{name}", str(self.size)] + (["hang", "0"] if self.holds else [])

    def run(self):
        stdin = self.maybe(0.3, "--stdin", self.random.choice(["0", "all"]))
        program = self.program(len(stdin))
        form = self.random.choice([[], [], ["-l"], ["--fold"], ["--stdout", "ordered"], ["-u"]])
        if form == ["-u"] and self.input:
            form = []
        return (["-n", str(self.size)] + self.on_hosts("--hosts") + stdin + form
                + self.maybe(0.2 * (self.place != "step"), "--network", "ip,devname=eth0") + self.maybe(0.1, "--summary")
                + self.maybe(0.1, "--mem", "1G") + program)

    def srun(self):
        program = self.program()
        return ["-K", "-n", str(self.size)] + self.on_hosts("-w") + self.maybe(0.5, "-l") + program

    def mpirun(self):
        program = self.program()
        self.env["MUSTER_MPIRUN"] = "openmpi"
        return ["--oversubscribe", "-np", str(self.size)] + self.on_hosts("--host") + program

    def poe(self):
        program = self.program()
        return program + ["-procs", str(self.size), "-retry", "wait"] + self.maybe(0.5, "-labelio", "yes")

    def farm(self):
        self.size *= 3
        self.input = (" ".join(self.script()) + "\n").encode() * self.size
        return self.on_hosts("--hosts") + ["--record", f"state/{self.name}"]

    def find_victims(self, launcher):
        """In a pool, keepers and agents are known only by their ranks."""
        everyone = bed.processes()
        mark = f"SOAK_LAUNCH={self.name}\0".encode()
        roles = {"rank": set(), "agent": set(), "keeper": set(), "launcher": {launcher}}

        def parent_of(process):
            return everyone.get(process.parent, bed.Process(0, 0, ""))

        def is_below(process):
            return process.pid and (process.parent == launcher or is_below(parent_of(process)))

        for process in everyone.values():
            parent = parent_of(process)
            if process.name == "muster-keeper" and parent.name != "muster-keeper" and is_below(process):
                roles["keeper"].add(process.pid)
            elif process.name in ("muster-agent", "muster-worker") and parent.name == "muster-keeper":
                if is_below(process):
                    roles["agent"].add(process.pid)
            elif parent.name in ("muster-agent", "muster-worker") and not process.name.startswith("muster"):
                env = bed.read(process.pid, "environ")
                if mark in env and re.search(b"\0MUSTER_(RANK|FARM_LINE)=", env) and is_rank(process.pid):
                    roles["rank"].add(process.pid)
                    roles["agent"].add(parent.pid)
                    roles["keeper"].add(parent.parent)
        return sorted(roles[self.victim])

    def strike(self, launcher):
        """Returns whether it has found a victim."""
        time.sleep(self.random.random() ** 3 * 0.2)
        deadline = time.monotonic() + bed.PATIENCE
        while launcher.poll() is None and time.monotonic() < deadline:
            if victims := self.find_victims(launcher.pid):
                bed.send(self.random.choice(victims), self.signal)
                return True
            time.sleep(0.01)
        return False

    def allowed(self, is_struck):
        """The statuses, where -N is the launcher's own death."""
        statuses = set() if self.holds else {self.status}
        if not is_struck:
            return statuses
        if self.victim == "launcher":
            return statuses | {-self.signal} | ({143} if self.signal == signal.SIGTERM else set())
        if self.victim == "rank":
            return statuses | {128 + self.signal}
        if self.victim == "agent" and self.signal == signal.SIGTERM:
            return statuses | {143} | ({self.error} if self.kind == "farm" or self.place != "here" else set())
        return statuses | {self.error}

    def judge(self, status, is_struck, output, errors):
        if status is None:
            return "it hangs"
        # A library may notice a dead peer, and abort, before the kernel has told the agent of it.
        if is_struck and self.victim == "rank" and status > 0 and "called MPI_Abort" in errors:
            return None
        if status not in self.allowed(is_struck):
            return f"status {status} is none of {sorted(self.allowed(is_struck))}"
        due = self.lines if status == 0 else [line for line in self.lines if line.startswith("rank")][-1:]
        if status == self.status and not self.holds and not all(line in output for line in due):
            return f"status {status}, but output is missing"
        if status > 0 and self.victim != "launcher" and "muster" not in errors:
            return f"status {status} has no message"
        return None

    def perform(self, allocation):
        """Returns what has happened to it, and a complaint or None."""
        if self.victim == "keeper":
            self.signal = signal.SIGKILL  # it ignores all others
        if self.place == "step":
            self.env.update(allocation)
        with (tempfile.TemporaryFile(dir=".") as given, tempfile.TemporaryFile(dir=".") as said,
              concurrent.futures.ThreadPoolExecutor(1) as reader):
            given.write(self.input)
            given.seek(0)
            launcher = subprocess.Popen(self.words, stdin=given, stdout=subprocess.PIPE, stderr=said,
                                        env=self.env, start_new_session=True)
            output = reader.submit(launcher.stdout.read)
            is_struck = bool(self.victim) and self.strike(launcher)
            try:
                status = launcher.wait(2 * bed.PATIENCE)
            except subprocess.TimeoutExpired:
                status = None
                bed.show_processes()
                launcher.kill()
            output = output.result().decode(errors="replace")
            launcher.stdout.close()
            said.seek(0)
            errors = said.read().decode(errors="replace")
        event = f"{self.signal.name} to {self.victim}" if is_struck else "no signal"
        complaint = self.judge(status, is_struck, output, errors)
        return event, complaint and (
            f"{self.name} ({self.place}, {event}): {complaint}\n{shlex.join(self.words)}\n{output[:500]}{errors[:1500]}")


def is_rank(pid):
    """What a rank has left behind is the agent's child too."""
    stat = bed.read(pid, "stat").split()
    return stat and int(stat[4]) == pid != int(stat[5])


def perform_round(hosts, launches, events):
    with subprocess.Popen(["muster", "alloc", "-N", "2", "-n", "16", "sh", "-c", "env | grep ^MUSTER_; echo; cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        allocation = dict(line.strip().split("=", 1) for line in iter(holder.stdout.readline, "\n"))
        with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as workers:
            for event, complaint in workers.map(lambda launch: launch.perform(allocation), launches):
                events[event] += 1
                if complaint:
                    yield complaint
    if holder.returncode != 0:
        yield f"the allocation has ended with {holder.returncode}"
    if left := hosts.clear(15):
        yield f"left by {launches[0].name} to {launches[-1].name}: {left}"


def main(count, seed=1, first=0):
    hosts = bed.Bed()
    events = collections.Counter()
    faults = 0
    Path("rank").write_text(RANK)
    Path("state").mkdir(exist_ok=True)
    with hosts.pool():
        descriptors = bed.daemon_descriptors()
        for start in range(first, first + count, ROUND):
            launches = [Launch(seed, number) for number in range(start, min(start + ROUND, first + count))]
            complaints = list(perform_round(hosts, launches, events))
            complaints += bed.until_empty(lambda: bed.pool_leftovers(descriptors))
            faults += len(complaints)
            print(*complaints, f"{sum(events.values())} launches", sep="\n", flush=True)
    left = hosts.clear()
    print(*left, *(f"{number:6} {event}" for event, number in sorted(events.items())), sep="\n")
    return 1 if faults or left else 0


sys.exit(main(*map(int, sys.argv[1:])))
