"""usage: growth.py ROUNDS

Gives a pool the same mix of work again and again, and fails if its daemons grow by more than
the database's cache. A round has some 550 batch jobs, steps, listings and cancellations.
"""

import concurrent.futures
import os
import re
import subprocess
import sys
from pathlib import Path

import bed

WARM_UP = 3
SLACK_KIB = 192
CACHE_KIB = 17 << 10  # SQLite's, with its bookkeeping


def submit(*words):
    return bed.muster("batch", "--parsable", "-o", "/dev/null", *words).decode().strip()


def fail(*words):
    done = subprocess.run(["muster", *words], capture_output=True, timeout=bed.PATIENCE, check=False)
    assert done.returncode != 0, done


def visit():
    bed.muster("run", "-N", "2", "true")
    bed.muster("alloc", "-n", "2", "muster", "run", "true")
    bed.muster("wait", submit("-n", "2", "--wrap", "muster run true; muster run -n 1 true"))
    running = submit("--wrap", "exec sleep 1000")
    waiting = submit("-d", f"afterok:{running}", "--array", "1-20", "--wrap", "true")
    for command in "queue", "nodes", "acct --limit 20", "pool status", "reserve":
        bed.listing(command)
    bed.muster("squeue")
    bed.muster("cancel", f"{waiting}_[3-5]")
    bed.muster("cancel", waiting, running)
    fail("wait", running)
    fail("run", "false")
    fail("run", "-N", "99", "true")
    fail("cancel", "999999999")


def work():
    array = submit("--array", "1-400", "--wrap", "true")
    with concurrent.futures.ThreadPoolExecutor(4) as users:
        for user in [users.submit(visit) for _ in range(8)]:
            user.result()
    bed.muster("wait", array)


def measure():
    """The largest process of each name: its private resident KiB, and its descriptors."""
    sizes = {}
    for pid, process in bed.processes().items():
        memory = re.search(rb"RssAnon:\s*(\d+)", bed.read(pid, "status"))
        if memory and process.name in ("musterd", "muster-node", "muster-runner"):
            most = sizes.get(process.name, (0, 0))
            sizes[process.name] = max(most[0], int(memory[1])), max(most[1], len(os.listdir(f"/proc/{pid}/fd")))
    return sizes


def cached():
    """The most of the database that musterd may hold."""
    return min(sum(path.stat().st_size for path in Path("pool").glob("*.db")) * 17 // 16 >> 10, CACHE_KIB)


def main(rounds):
    hosts = bed.Bed()
    faults = []
    with hosts.pool(["n1", "n2"]):
        descriptors = bed.daemon_descriptors()
        for number in range(WARM_UP + rounds):
            work()
            faults += hosts.clear() + bed.until_empty(lambda: bed.pool_leftovers(descriptors))
            last = measure()
            if number < WARM_UP:
                first, cached_at_first = last, cached()
            print(number + 1, last, flush=True)
    slack = {"musterd": cached() - cached_at_first}
    faults += [f"{name} has grown from {kib} to {last[name][0]} KiB"
               for name, (kib, _) in first.items() if name in last and last[name][0] > kib + SLACK_KIB + slack.get(name, 0)]
    print(*faults, sep="\n")
    return 1 if faults else 0


sys.exit(main(int(sys.argv[1])))
