"""Sums squares on two workers that Dask-jobqueue submits with sbatch, and ends with scancel."""

import socket

from dask_jobqueue import SLURMCluster
from distributed import Client

if __name__ == "__main__":
    with SLURMCluster(
        cores=1,
        memory="1GB",
        walltime="00:05:00",
        log_directory="logs",
        nanny=False,
        worker_extra_args=["--no-dashboard"],
        scheduler_options={"host": "n1", "dashboard": False},
    ) as cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2)
        print(client.submit(sum, client.map(lambda x: x * x, range(100))).result())
        print(*sorted(client.run(socket.gethostname).values()))
