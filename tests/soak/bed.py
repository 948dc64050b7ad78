"""The test hosts of tests/tools/testbed: their processes, and what jobs have left on them."""

import collections
import contextlib
import glob
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

if "TESTBED_DIR" not in os.environ:
    sys.exit("this signals whatever it sees, so it runs only inside tests/tools/testbed")

HOSTS = os.environ["TESTBED_HOSTS"].split(",")
PATIENCE = int(os.environ.get("PATIENCE", 60))

Process = collections.namedtuple("Process", "pid parent name")


def processes():
    """The living ones, by pid."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb", 0) as file:
            head, _, tail = file.read(200).decode().rpartition(") ")
            if tail and tail[0] not in "ZX":
                found[int(pid)] = Process(int(pid), int(tail.split()[1]), head.partition("(")[2])
    return found


def show_processes():
    subprocess.run(["ps", "-eHo", "pid,stat,nlwp,wchan:20,etimes,args"], check=True)


def read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def muster(*words):
    done = subprocess.run(["muster", *words], capture_output=True, timeout=10 * PATIENCE, check=False)
    assert done.returncode == 0, done
    return done.stdout


def listing(command):
    return json.loads(muster(*command.split(), "--json"))


def until_empty(find, patience=PATIENCE):
    """Returns what is still found when patience has run out."""
    deadline = time.monotonic() + patience
    while (found := find()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def holder_of(host):
    return int(Path(os.environ["TESTBED_DIR"], f"{host}.pid").read_text())


class Bed:
    """Works in the current folder, and gives every host a TMPDIR there."""

    def __init__(self):
        self.temporary = Path("tmp").absolute()
        self.temporary.mkdir(exist_ok=True)
        os.environ.update(
            TMPDIR=str(self.temporary),
            MUSTER_RSH=self.remote_shell("rsh", ":"),
            MUSTER_WINDOWS="8",
            MUSTER_POOL=str(Path("pool").absolute()),
            XDG_STATE_HOME=str(Path("state").absolute()),
        )
        self.before = set()
        self.before = set(self.leftovers())

    def remote_shell(self, name, code):
        """Writes one that runs the shell code first, and returns its path."""
        path = Path(name).absolute()
        path.write_text(
            f'#!/bin/sh\nhost=$1\nshift\nexec {os.environ["TESTBED_RSH"]} "$host" '
            f'"export TMPDIR={self.temporary} MUSTER_WINDOWS=8; {code}; $*"\n'
        )
        path.chmod(0o755)
        return str(path)

    @contextlib.contextmanager
    def pool(self, hosts=HOSTS):
        """One with 8 cores on a host, whose lasting processes and ports do not count as left."""
        cores = os.environ["HWLOC_SYNTHETIC"] = "pack:1 core:8 pu:1"
        rsh = self.remote_shell("pool-rsh", f"export HWLOC_SYNTHETIC='{cores}'")
        muster("pool", "start", "--hosts", ",".join(hosts), "--rsh", rsh)
        lasting = set(self.leftovers())
        self.before |= lasting
        try:
            yield
        finally:
            muster("pool", "stop", "--force")
            self.before -= lasting
            del os.environ["HWLOC_SYNTHETIC"]

    def leftovers(self):
        """Processes, files (among them the ledgers of cores and windows) and listening ports."""
        found = [
            f"process {process.pid} {process.name}"
            for process in processes().values()
            if process.name != "muster-runner"  # they wait for a pool's next script
        ]
        found += [f"file {path}" for path in self.temporary.iterdir()]
        for host in HOSTS:
            pid = holder_of(host)
            shared = f"/proc/{pid}/root/dev/shm"
            found += [f"file {host}:{name}" for name in glob.glob("**", root_dir=shared, recursive=True)]
            for table in "tcp", "tcp6":
                rows = [row.split() for row in read(pid, f"net/{table}").decode().splitlines()]
                found += [f"port {host}:{row[1]}" for row in rows if row[3] == "0A"]
        return [item for item in found if item not in self.before]

    def clear(self, patience=PATIENCE):
        """Returns what stays, and takes it away, so that it is blamed only once."""
        left = until_empty(self.leftovers, patience)
        self.before |= set(left)
        for item in left:
            if item.startswith("process"):
                send(int(item.split()[1]), signal.SIGKILL)
        return left


def daemon_descriptors():
    """How many each of a pool's daemons has open."""
    return {
        f"{process.name} {process.pid}": len(os.listdir(f"/proc/{process.pid}/fd"))
        for process in processes().values()
        if process.name in ("musterd", "muster-node")
    }


def pool_leftovers(descriptors):
    found = [f"job {job['id']}" for job in listing("queue")["jobs"]]
    found += [f"node {node['name']} {node['state']}" for node in listing("nodes")["nodes"] if node["state"] != "idle"]
    now = daemon_descriptors()
    return found + [
        f"{name} has {now.get(name)} descriptors, and had {count}"
        for name, count in descriptors.items()
        if now.get(name, count + 1) > count
    ]
