"""usage: scarcity.py RESOURCE [STRIDE [CASE]]

Runs launches, farms and a pool's jobs with ever more of one resource, so that they run out of it at
one point after another. Prints each that hangs, that leaves something behind, or that neither does
its work nor fails with 125 and the cause. Only each STRIDE-th amount is tried.
The current folder must have the program ./pmix_client. PIDS_CGROUP names an empty cgroup.
"""

import contextlib
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import bed

# Each case prints "done" three times.
SAY = "echo done"
FILES = {
    "list": f"{SAY}\n" * 3,
    "line": f"{SAY}\n",
    "client": f"ulimit -S -v unlimited; ./pmix_client 12 table >/dev/null && {{ [ $MUSTER_RANK -gt 2 ] || {SAY}; }}\n",
}
WINDOWS = ["--network", "ip,devname=lo"]
BATCH = ["batch", "-W", "-w", "n2", "-n", "3", "-o", "output", "--wrap", f"exec muster run {SAY}"]
ALONE = {
    "one host": ["run", "-n", "3", *WINDOWS, "--report", "/dev/null", "sh", "-c", SAY],
    "hosts": ["run", "-n", "3", "--hosts", "n1,n2,n3", "--stdin", "all", "sh", "-c", SAY],
    "PMIx": ["run", "-n", "12", *WINDOWS, "--grace", "1", "sh", "client"],
    "farm": ["farm", "list"],
    "farm of launches": ["farm", "--hosts", "n2", "-n", "3", "line"],
}
IN_POOL = {
    "launch": ["run", "-w", "n1,n2", "-n", "3", "sh", "-c", SAY],
    "farm": ["farm", "-w", "n2", "list"],
    "batch job": BATCH,
}


class Limit:
    """One of setrlimit()'s."""

    def __init__(self, option, number, amounts, cause):
        self.option, self.number, self.amounts, self.cause = option, number, amounts, cause

    def on_command(self, amount):
        return contextlib.nullcontext(["prlimit", self.option.format(amount)])

    @contextlib.contextmanager
    def on_daemon(self, amount):
        before = resource.getrlimit(self.number)
        for pid in daemons():
            resource.prlimit(pid, self.number, (amount, before[1]))
        yield []
        for pid in daemons():
            resource.prlimit(pid, self.number, before)


class Processes:
    amounts = range(1, 100)
    cause = "Resource temporarily unavailable|Cannot fork"

    def __init__(self):
        self.group = Path(os.environ.get("PIDS_CGROUP", ""))

    def on_command(self, amount):
        (self.group / "pids.max").write_text(str(amount))
        return contextlib.nullcontext(["sh", "-c", f'echo $$ >{self.group}/cgroup.procs && exec "$@"', "-"])

    @contextlib.contextmanager
    def on_daemon(self, amount):
        for pid in daemons():
            (self.group / "cgroup.procs").write_text(str(pid))
        (self.group / "pids.max").write_text(str(amount))
        yield []
        (self.group / "pids.max").write_text("max")


class Space:
    """In every host's /dev/shm."""

    cause = "No space left on device"

    def __init__(self, option, amounts):
        self.option, self.amounts = option, amounts

    def mount(self, amount):
        for host in bed.HOSTS:
            subprocess.run([os.environ["TESTBED_RSH"], host, f"mount -o remount,{self.option}={amount} /dev/shm"], check=True)

    @contextlib.contextmanager
    def on_command(self, amount):
        self.mount(amount)
        yield []
        self.mount(1 << 30)

    on_daemon = None


SHORTAGES = {
    "memory": Limit("--as={}:", resource.RLIMIT_AS, [int((4 << 20) * 1.01**step) for step in range(500)],
                    "out of memory|Cannot allocate memory|libpmix|exited with status 127"),
    "descriptors": Limit("--nofile={}", resource.RLIMIT_NOFILE, range(4, 200), "Too many open files"),
    "processes": Processes(),
    "bytes": Space("size", range(1, 1 << 20, 4096)),
    "files": Space("nr_inodes", range(2, 100)),
}


def daemons():
    """Those of n2."""
    return [pid for pid, process in bed.processes().items()
            if process.name in ("muster-node", "muster-runner") and bed.read(pid, "cmdline").endswith(b"n2\0")]


def attempt(words):
    """Returns the status, and all that was written."""
    Path("output").unlink(missing_ok=True)
    with open("output", "a") as output, subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as command:
        try:
            status = command.wait(bed.PATIENCE)
        except subprocess.TimeoutExpired:
            status = None
            bed.show_processes()
            command.kill()
    return status, Path("output").read_text(errors="replace")


def judge(name, cause, status, text):
    if status is None:
        return "it hangs"
    if status == 0:
        return None if len(re.findall("^done$", text, re.M)) == 3 else "status 0, but output is missing"
    if name == "PMIx" and re.search(r"^muster: rank \d+ on n1 (exited|was killed)|pmix_progress_thread_start failed", text, re.M):
        return None  # they are short of it too
    if status != 125:
        return f"status {status}"
    if name.endswith("daemon") and "memory" in cause and re.search("^muster: lost ", text, re.M):
        return None  # without memory, an agent cannot make a frame to say so
    if name == "PMIx" and re.search("^Out of memory|^muster: the agent was killed by SIGSEGV", text, re.M):
        return None  # libpmix exits or crashes where some of its own allocations fail
    return None if re.search(f"^muster: .*({cause})", text, re.M) else "the cause is not named"


def sweep(hosts, shortage, stride, impose, name, words):
    """Goes on until there has been enough a few times. Returns the number of faults."""
    faults = failures = successes = 0
    for amount in shortage.amounts[::stride]:
        with impose(amount) as prefix:
            if not failures and attempt(prefix + ["muster", "--version"])[0] != 0:
                continue  # the system cannot even load it
            status, text = attempt(prefix + ["muster"] + words)
        for complaint in filter(None, [judge(name, shortage.cause, status, text), hosts.clear(15)]):
            print(f"{name} with {amount}: {complaint}: {text[-400:]!r}", flush=True)
            faults += 1
        failures += status != 0
        successes = successes + 1 if status == 0 else 0
        if successes == 3:
            break
    print(f"{name}: {failures} failures, up to {amount}", flush=True)
    return faults + (successes < 3)


def main(kind, stride="1", only=""):
    hosts = bed.Bed()
    shortage = SHORTAGES[kind]
    os.environ["MUSTER_WINDOWS"] = "12"
    for name, text in FILES.items():
        Path(name).write_text(text)

    def sweep_all(cases, impose, label):
        return sum(sweep(hosts, shortage, int(stride), impose, name + label, words)
                   for name, words in cases.items() if impose and only in name + label)

    faults = sweep_all(ALONE, shortage.on_command, "")
    with hosts.pool(["n1", "n2"]):
        faults += sweep_all(IN_POOL, shortage.on_command, " in a pool")
        faults += sweep_all(IN_POOL, shortage.on_daemon, " below a daemon")
    return 1 if faults else 0


sys.exit(main(*sys.argv[1:]))
