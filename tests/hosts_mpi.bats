#!/usr/bin/env bats
# Real MPI libraries and programs across hosts.
# testbed: 20
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
export MUSTER_RSH=${TESTBED_RSH:-} MUSTER_FANOUT=4

@test "each library forms one world" {
    for library in openmpi4 openmpi5 mpich4 mpich5; do
        mpi_program "$library" world
        launch --hosts n2,n3 -n 4 -m cyclic ./world 4
        printed "world of 4"
    done
    mpi_program openmpi4 world
    launch --hosts 'n[1-20]' -N 20 ./world 20
    printed "world of 20"
    pmi2_client
    launch --hosts 'n[1-20]' -n 30 ./pmi2_client 30
    printed "world of 30"
    no_host_has_leftovers
}

@test "fences over subsets, direct modex, names and queries" {
    pmix_client
    launch --hosts 'n[2-20]' -n 25 ./pmix_client 25
    printed "world of 25"
    for library in openmpi4 openmpi5; do
        mpi_program "$library" world
        OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 launch --hosts 'n[1-3]' -n 5 ./world 5
        printed "world of 5"
    done
}

spawns() {
    mpi_program "$1" spawn
    export UCX_LOG_LEVEL=error # its warnings go to stdout
    launch --hosts n1,n2 -N 1 ./spawn 1 2 n2
    printed "child 0 of 2 on n2|child 0 of 2 on n2|child 1 of 2 on n2|child 1 of 2 on n2"
    launch --hosts n1,n2,n3 -N 2 ./spawn 2 1 n3
    printed "child 0 of 1 on n3|child 0 of 1 on n3"
    launch --hosts n1:2,n2:2 -N 2 ./spawn 2 2
    equal "$status ${#lines[@]}" "0 4"
}

@test "Open MPI 4 spawns, from parents on several hosts too" {
    spawns openmpi4
}

@test "Open MPI 5 does" {
    spawns openmpi5
}

@test "MPICH 5 does" {
    spawns mpich5
}

@test "a spawn that finds no room fails, and says so" {
    mpi_program openmpi4 spawn
    echo 'n1 slots=1 max_slots=2' >hosts
    launch --hostfile hosts ./spawn 1 2
    [[ $status != 0 && $status != 124 ]]
    contains "$stderr" "cannot spawn"
}

meets() {
    mpi_program "$1" rendezvous
    launch_in_background --hosts n2,n3 -N 2 ./rendezvous accept "$TEST_MARK" 2 3
    launch --hosts n3,n4 -n 3 ./rendezvous connect "$TEST_MARK" 3 2
    printed "3 met 2"
    await_launcher
    equal "$status $(<out)" "0 2 met 3"
}

@test "two Open MPI 4 jobs connect and accept" {
    meets openmpi4
}

@test "two Open MPI 5 jobs do" {
    meets openmpi5
}

@test "two MPICH 5 jobs do" {
    # The address of its default transport is too long for MPI_Open_port.
    MPIR_CVAR_CH4_NETMOD=ofi meets mpich5
}

@test "MPI Sessions" {
    for library in openmpi5 mpich5; do
        mpi_program "$library" sessions
        launch --hosts 'n[1-3]' -n 4 ./sessions 4
        printed "session of 4"
        launch -n 3 ./sessions 3
        printed "session of 3"
    done
}

@test "with --keep-going, survivors are told, shrink their world and finish" {
    mpi_program openmpi5 survive
    launch --keep-going --hosts 'n[1-3]' -n 4 ./survive 4 2
    failed 137 "rank 2 on n2 was killed by SIGKILL (Killed); the others go on"
    equal "$output" "3 survive"
}

@test "with --keep-going, a library that cannot be told still finishes" {
    mpi_program openmpi4 world
    SURVIVE=1 launch --keep-going --hosts 'n[1-3]' -n 4 ./world 4 signal 2 9
    failed 137 "the others go on"
    contains "$output" "world of 4"
}

@test "an address that all hosts share does not stall TCP" {
    for host in n18 n19 n20; do
        on "$host" 'ip link add docker0 index 1000 type bridge; ip link add name stub master docker0 up type veth peer name stub2
            ip link set stub2 up; ip addr add 172.17.0.1/16 dev docker0; ip link set docker0 up'
    done
    for library in openmpi4 openmpi5 mpich4 mpich5; do
        mpi_program "$library" world
        launch -v --hosts 'n[18-20]' -N 3 ./world 3
        printed "world of 3"
        contains "$stderr" "OMPI_MCA_btl_tcp_if_exclude=docker0,lo"
    done
}

@test "ranks wire up from a container with another libpmix" {
    need bwrap bubblewrap
    mpi_program openmpi5 world
    cp -L world program
    mkdir empty
    launch --hosts n2,n3 -n 4 bwrap --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
        --ro-bind empty "$(pkg-config --variable=libdir pmix)" --ro-bind "$LIBRARIES/openmpi5" "$LIBRARIES/openmpi5" \
        --ro-bind /sys /sys --dev /dev --bind /dev/shm /dev/shm --proc /proc --tmpfs /tmp --ro-bind program /program /program 4
    printed "world of 4"
}

under_mpirun() {
    timeout 100 mpirun.openmpi --mca plm_rsh_agent "$TESTBED_RSH" --mca mpi_yield_when_idle 1 --host n2:2,n3:2 -n 4 "$@"
}

@test "hpcc succeeds, with the answers that it gives under mpirun" {
    need hpcc
    # Two lines of prose, the output, and then one small problem on a 2 x 2 grid.
    printf '%s\n' - - out 8 1 200 1 40 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 1 0 1 >hpccinf.txt
    answers() { grep -E '^(Success|CommWorldProcs|HPL_(RnormI|XnormI|N)|PTRANS_residual|MPIFFT_maxErr)=' hpccoutf.txt; rm hpccoutf.txt; }
    LIMIT=150 launch --hosts n2:2,n3:2 hpcc
    ours=$(answers)
    contains "$ours" $'Success=1\n'
    contains "$ours" CommWorldProcs=4
    under_mpirun hpcc
    equal "$ours" "$(answers)"
}

@test "LAMMPS gives the answers that it gives under mpirun" {
    need lmp lammps
    cat >melt <<'INPUT'
lattice sc 0.7
region all block 0 8 0 8 0 8
create_box 1 all
create_atoms 1 box
mass 1 1
velocity all create 2.0 1234 loop geom
pair_style lj/cut 2.5
pair_coeff * * 1 1
fix 1 all nve
thermo 20
run 60
INPUT
    answers() { grep -A 4 '^ *Step'; }
    launch --hosts n2:2,n3:2 lmp -in melt -log none
    contains "$output" "on 4 procs for 60 steps"
    equal "$(answers <<<"$output")" "$(under_mpirun lmp -in melt -log none | answers)"
}
