#!/usr/bin/env bats
# Inside the allocations of a real Slurm.
# testbed: 4 with-slurm
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

# allocated 'SALLOC OPTIONS' COMMAND...
allocated() {
    local options
    read -r -a options <<<"$1"
    shift
    run --separate-stderr timeout 100 salloc -Q "${options[@]}" "$@"
    printf 'status %s\nstdout: %s\nstderr: %s\n' "$status" "$output" "$stderr"
}

@test "a bare launch takes the allocation's shape, with one srun" {
    mkdir bin
    printf '#!/bin/sh\necho >>%s/calls\nexec %s "$@"\n' "$PWD" "$(command -v srun)" >bin/srun
    chmod +x bin/srun
    PATH=$PWD/bin:$PATH allocated '-N 3 --ntasks-per-node 2' muster run sh -c \
        'echo $SLURM_PROCID $SLURM_LOCALID $SLURM_NODEID $SLURM_NTASKS $SLURMD_NODENAME $(hostname)'
    printed "0 0 0 6 n1 n1|1 1 0 6 n1 n1|2 0 1 6 n2 n2|3 1 1 6 n2 n2|4 0 2 6 n3 n3|5 1 2 6 n3 n3"
    equal "$(wc -l <calls)" 1
    no_host_has_leftovers
}

@test "every MPI library forms one world there, from a batch script too" {
    for library in openmpi4 mpich4 openmpi5 mpich5; do
        mpi_program "$library" world
        allocated '-N 2 -n 2' muster run ./world 2
        printed "world of 2"
    done
    mpi_program openmpi4 world
    timeout 100 sbatch -Q -N 2 --ntasks-per-node 2 -o out --wrap \
        'muster run ./world 4; muster run -N 1 -n 2 ./world 2'
    eventually grep -qs "world of 2" out
    equal "$(<out)" $'world of 4\nworld of 2'
}

@test "asking for more than was allocated is refused, with the arithmetic" {
    allocated '-N 2 --ntasks-per-node 2' muster run -n 5 true
    failed 125 "5 ranks were asked for, but the Slurm allocation has room for 4 on 2 nodes"
    allocated '-N 2' muster run -N 3 true
    failed 125 "3 nodes were asked for, but the Slurm allocation has 2"
    allocated '-w n1,n2' muster run --hosts n4 true
    failed 125 "n4 is not in the Slurm allocation"
}

@test "ranks go where srun puts them" {
    cat >compare <<'SCRIPT'
while read -r options; do
    ours=$(muster run $options -l hostname </dev/null 2>/dev/null | sort -n)
    theirs=$(srun $options -l hostname </dev/null | sort -n)
    [ "$ours" ] && [ "$ours" = "$theirs" ] || echo "$options:" $ours against $theirs
done
echo compared
SCRIPT
    allocated '-N 3 --exclusive' sh compare <<'OPTIONS'
-N 3 -n 4
-N 3 -n 8
-N 3 -n 5 -m cyclic
-N 3 -n 8 -m plane=2
-N 3 -n 4 -m plane=2
-N 3 -n 7 -m plane=3
-N 3 --ntasks-per-node 2 -m cyclic
-n 3 -w n2,n1,n2 -m arbitrary
OPTIONS
    printed compared
}

@test "the agents' ports are closed once the tree stands" {
    allocated '-N 3' muster run ss -Hltnp
    equal "$status $(grep muster <<<"$output" | grep -v salloc | grep -vc ' 127.0.0.1:')" "0 0"
}

@test "a spawn calls further nodes of the allocation" {
    mpi_program openmpi4 spawn
    allocated '-w n[1-3] --ntasks-per-node 2' muster run -n 1 ./spawn 1 2 n3
    printed "child 0 of 2 on n3|child 0 of 2 on n3|child 1 of 2 on n3|child 1 of 2 on n3"
}

@test "a killed launcher leaves nothing, and no step" {
    allocated '-N 3' bash -c 'muster run sh -c "echo up; sleep 100" >out &
        until [ $(wc -l <out) = 3 ]; do sleep 0.1; done
        kill -KILL $!
        while [ "$(squeue -h -s -j $SLURM_JOB_ID)" ]; do sleep 0.1; done'
    equal "$status" 0
    eventually no_host_has_leftovers
}
