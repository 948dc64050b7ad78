#!/usr/bin/env bats
# mpirun and mpiexec inside the allocation of a real Slurm.
# testbed: 2 with-slurm

load helpers
load pool
load mpirun

@test "Muster's take the allocation, and in a pool there the stock ones take only their job" {
    local library
    need jq
    make_probes
    cat >inside <<'SCRIPT'
set -e
muster mpirun ./where | sort
muster mpiexec -ppn 1 ./where | sort
muster pool start
for launcher; do
    muster alloc -w n2 -n 1 "$launcher" ./where
done
muster acct --steps --json | jq '[.jobs[] | select(.id | contains("."))] | length'
muster pool stop
SCRIPT
    set --
    for library in openmpi4 openmpi5 mpich4; do
        need_launcher $library
        set -- "$@" "$(real_launcher $library)"
    done
    run --separate-stderr timeout -k 2 50 salloc -Q -N 2 --ntasks-per-node 2 bash inside "$@" 3>&-
    equal "$status $(xargs <<<"$output")" "0 0 n1 1 n1 2 n2 3 n2 0 n1 1 n2 0 n2 0 n2 0 n2 3"
    eventually no_host_has_leftovers
}
