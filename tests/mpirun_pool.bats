#!/usr/bin/env bats
# In a pool's jobs: the MPI libraries' own launchers, and Muster's mpirun.
# testbed: 3
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
load mpirun
export MUSTER_RSH=${TESTBED_RSH:-}

# stock LIBRARY: its launcher in an allocation whose cores differ from node to node, and in a batch
# job that sees Slurm's variables and has Muster's links on its PATH.
stock() {
    local launcher ours
    need_launcher "$1"
    (($(nproc) > 1)) || lacking "needs two CPUs"
    launcher=$(command -v "$(real_launcher "$1")")
    make_probes
    script wrapper 'MUSTER_RANK=$rank MUSTER_LOCAL_SIZE=1 exec ./program 3'
    mpi_program "$1" world
    mv world program
    must pool start --hosts n1,n2,n3
    submit_blocker -w n1,n3
    eventually is 1 running

    must alloc -N 3 sh -c "muster run ./cpus >ours && $launcher --bind-to core ./cpus"
    ours=$(sort ours)
    equal "$(cut -d ' ' -f 2 <<<"$ours" | sort | xargs)" "n1 n2 n3"
    equal "$(cut -d ' ' -f 2- <<<"$output" | sort)" "$(cut -d ' ' -f 2- <<<"$ours" | sort)"

    echo n1 >bare
    MUSTER_DIALECT=srun must alloc -N 3 "$launcher" -machinefile bare ./cpus
    equal "$output" "0 $(grep -o 'n1 .*' <<<"$ours")"

    MUSTER_DIALECT=srun PATH=$(muster env --folder):$PATH submit -W -N 3 -o out \
        --wrap "test \$SLURM_NNODES = 3 && $launcher ./wrapper && muster run ./program 3"
    equal "$(grep -c '^world of 3$' out)" 2
    shows "acct --steps" '[.jobs[] | select(.name == "mpirun" and (.id | contains("."))) |
        [.state, .user_seconds + .system_seconds > 0]] | [length, unique]' '[7,[["completed",true]]]'
    must pool stop --force
    eventually no_host_has_leftovers
}

@test "Open MPI 4's mpirun keeps to its job" {
    stock openmpi4
}

@test "Open MPI 5's mpirun keeps to its job" {
    stock openmpi5
}

@test "Hydra 4 keeps to its job" {
    stock mpich4
}

@test "Hydra 5 keeps to its job" {
    stock mpich5
}

@test "stock launchers run side by side, take hosts by name, and end with their job" {
    need_launcher openmpi4
    need_launcher mpich4
    make_probes
    script stays 'setsid sleep 100 & echo "$rank" >>started; wait'
    must pool start --hosts n1,n2
    must alloc -N 2 mpirun.openmpi -H n1,n2 ./where
    printed "0 n1|1 n2"
    try alloc -N 2 sh -c '$HYDRA_LAUNCHER_EXEC n3 true'
    failed 255 "n3 is not a node of this job"
    submit -N 2 --grace 1 --wrap 'mpirun.openmpi ./stays & mpiexec.hydra ./stays; wait'
    eventually has_lines 4 started
    must cancel "$id"
    eventually is "$id" cancelled
    eventually bash -c '! pgrep -x "orted|hydra_pmi_proxy|stays"'
    must pool stop
    eventually no_host_has_leftovers
}

@test "ps, stacks and signal see the ranks of a stock launcher as one world" {
    local library
    must pool start --hosts n1,n2
    for library in openmpi4 mpich4; do
        need_launcher "$library"
        mpi_program "$library" stuck
        submit -N 2 --ntasks-per-node "$(nproc)" --grace 1 -o "$library" --wrap "$(real_launcher "$library") -n $((2 * $(nproc))) ./stuck 1"
        eventually has_lines $((2 * $(nproc))) "$library"
        contains "$(<"$library")" "1 of $((2 * $(nproc)))"
        shows "ps $id.1" '[(.jobs | length), .jobs[0].size, (.ranks | length), ([.ranks[].host] | unique)]' \
            "[1,$((2 * $(nproc))),$((2 * $(nproc))),[\"n1\",\"n2\"]]"
        shows "stacks $id" '[.stacks[] | select(tostring | contains("dawdle")) | .ranks]' '["1"]'
        must signal -j "$id" KILL $((2 * $(nproc) - 1))
        eventually is "$id" failed
    done
}

@test "Muster's mpirun finds its job's nodes and slots" {
    export HWLOC_SYNTHETIC='pack:2 core:2 pu:1'
    printf '#!/bin/sh\nhost=$1; shift; exec %s "$host" "HWLOC_SYNTHETIC=\\"%s\\"; export HWLOC_SYNTHETIC; $*"\n' \
        "$TESTBED_RSH" "$HWLOC_SYNTHETIC" >rsh
    chmod +x rsh
    make_probes
    printf 'n1\nn2\n' >bare
    cat >job <<'SCRIPT'
while read -r line; do
    muster $line ./where </dev/null | sort -n | cut -d ' ' -f 2 | xargs
done <<LINES
mpirun
mpirun -n 3
mpirun -n 3 --map-by node
mpirun -N 1
mpirun -n 10
mpirun --map-by slot:PE=2
mpirun --map-by ppr:1:socket
mpirun --hostfile bare
mpirun -H n2:3
mpiexec
mpiexec -ppn 3
LINES
SCRIPT
    must pool start --hosts n1,n2 --rsh "$PWD/rsh"
    must alloc -N 2 -n 8 sh job
    equal "$output" "n1 n1 n1 n1 n2 n2 n2 n2
n1 n1 n1
n1 n2 n1
n1 n2
n1 n1 n1 n1 n1 n2 n2 n2 n2 n2
n1 n1 n2 n2
n1 n1 n2 n2
n1 n1 n1 n1 n2 n2 n2 n2
n2 n2 n2
n1 n1 n1 n1 n2 n2 n2 n2
n1 n1 n1 n2 n2 n2"
    must alloc -N 2 -c 4 muster mpirun -n 8 ./where
    printed "0 n1|1 n1|2 n1|3 n1|4 n2|5 n2|6 n2|7 n2"
    must mpirun -H n2 --npersocket 1 ./where
    printed "0 n2|1 n2"
}
