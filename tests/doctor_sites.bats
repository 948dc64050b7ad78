#!/usr/bin/env bats
# `muster doctor` in a Slurm allocation, and in a pool.
# testbed: 3 with-slurm
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
load doctor

start_pool() {
    MUSTER_RSH=$TESTBED_RSH must pool start --hosts "$1"
}

@test "in a Slurm allocation it goes through srun, and a node without Muster hides no other" {
    BEHIND='salloc -Q -N 3' doctor true
    is_clean 3
    contains "$output" connections
    on n2 mount -t tmpfs tmpfs "$MUSTER_BUILD"
    BEHIND='salloc -Q -N 3' doctor --timeout 6 ./absent
    on n2 umount "$MUSTER_BUILD"
    finds "problem on n2 (reach)" "no agent answered" "Muster is there as $MUSTER_BUILD/muster"
    finds "problem on n[1,3] (program)" ./absent --stage
    eventually no_host_has_leftovers
}

@test "in a pool it sees what the node daemons pass on, and inside a job only its nodes" {
    ulimit -t 600
    start_pool 'n[1-3]'
    doctor true
    finds "warning on n[1-3] (limits)" "600 seconds" LimitCPU
    contains "$output" "connections"
    totals 0 "no problem, 1 warning"
    BEHIND='muster alloc -N 2' doctor
    contains "$output" "2 of 2 hosts examined"
    doctor --hosts n2,stranger
    finds "problem on stranger (reach)" "not a node of the pool" "muster nodes add stranger"
    contains "$output" "1 of 2 hosts examined"
    shows queue .jobs '[]'
}

@test "a pool's busy, drained and down nodes are named, and nothing waits for them" {
    start_pool 'n[1-3],nowhere'
    submit_blocker --exclusive --hosts n2
    eventually is "$id" running
    must nodes drain n3
    doctor
    finds "warning on n2 (reach)" "in use" "MUSTER_POOL=none muster doctor --hosts n2"
    finds "warning on n3 (reach)" "drained" "MUSTER_POOL=none"
    finds "problem on nowhere (reach)" "down" "muster nodes"
    contains "$output" "1 of 4 hosts examined"
    MUSTER_POOL=none doctor --rsh "$TESTBED_RSH" --hosts n2
    is_clean 1
}

@test "a node daemon that hangs hides no other node, and a musterd that hangs is given up" {
    start_pool 'n[1-3]'
    mapfile -t stopped < <(ip netns pids n2 | grep -xF "$(pgrep '^muster')")
    kill -STOP "${stopped[@]}"
    doctor --timeout 4
    kill -CONT "${stopped[@]}"
    finds "problem on n2 (reach)" "has not answered" "muster nodes"
    contains "$output" "2 of 3 hosts examined: 1 problem"
    kill -STOP "$(musterd_pid)"
    doctor --timeout 2
    kill -CONT "$(musterd_pid)"
    failed 125 pool
}

@test "a pool on a machine whose name is known nowhere is healthy" {
    run timeout -k 2 30 unshare --uts sh -c \
        'hostname lonely; muster pool start && muster doctor; muster pool stop' 3>&-
    contains "$output" "1 of 1 host examined: no problem, no warning"
}
