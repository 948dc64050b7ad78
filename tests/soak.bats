#!/usr/bin/env bats
# The short forms of the trials in tests/soak.

load helpers

trial() {
    need_root
    need python3
    [[ $1 == kills || ! ${MUSTER_TEST_SANITIZED:-} ]] || skip "sanitizers need resources of their own"
    env -u MUSTER_LEDGER "$MUSTER_SOURCE/tests/soak/run" "$@" 3>&-
}

@test "launches whose processes are killed at random end rightly, and leave nothing" {
    need mpicc.mpich libmpich-dev
    trial kills 150
}

@test "a lack of processes, descriptors, memory or files is named, and leaves nothing" {
    trial scarcity processes 2 host
    trial scarcity descriptors 5 hosts
    trial scarcity memory 3 'farm of'
    trial scarcity files 3 'launch in a pool'
}

@test "a pool's daemons do not grow" {
    trial growth 1
}
