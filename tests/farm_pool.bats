#!/usr/bin/env bats
# `muster farm` in a pool.
# testbed: 3
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # lines expand their own variables; helpers set others

load helpers
load pool
load farm

start_pool() {
    need jq
    need_two_cores
    must pool start --rsh "$TESTBED_RSH" --hosts "$1"
}

@test "it is one job, with the free cores of every node, and is accounted" {
    start_pool n1,n2
    local cores
    cores=$(muster nodes --json | jq '[.nodes[].cores] | add')
    repeat "$cores" 'touch at-$MUSTER_FARM_LINE; until [ $(ls at-* | wc -l) = '"$cores"' ]; do sleep 0.02; done; hostname'
    farm list
    equal "$status $(sort -u <<<"$output" | xargs)" "0 n1 n2"
    farm <<<'echo $MUSTER_JOB_ID $MUSTER_POOL $MUSTER_ALLOCATION; muster run -n 1 true; exit 4'
    equal "$status $output" "4 2 none"
    shows acct '[.jobs[] | [.name, .state, .exit_status, .cores]]' \
        "[[\"farm\",\"completed\",0,$cores],[\"farm\",\"failed\",4,1]]"
}

@test "it leaves busy cores alone, and inside a job has that job's" {
    start_pool n2
    submit_blocker
    eventually is "$id" running
    repeat 4 'grep Cpus_allowed_list /proc/self/status'
    farm list
    equal "$status" 0
    touch go
    must alloc -n 1 muster farm --record record list
    equal "$(sort -u <<<"$output" | wc -l) ${#lines[@]}" "1 4"
}

@test "MPI lines get their cores on one node, or the largest node" {
    mpi_program openmpi4 world
    start_pool n1,n2
    repeat 3 './world 2'
    farm -n 2 list
    printed "world of 2|world of 2|world of 2"
    local ranks=$(($(nproc) + 1))
    farm -n "$ranks" <<<"./world $ranks"
    printed "world of $ranks"
}

@test "it outlives musterd" {
    start_pool n2
    list "touch began; $(await go)" "touch again; $(await end)"
    farm_in_background -j 1 list
    eventually test -e began
    kill_musterd
    touch go
    eventually test -e again
    must pool start
    touch end
    await_launcher
    equal "$status" 0
    eventually is 1 completed
}

@test "it ends when it is cancelled" {
    start_pool n2
    list true 'touch began; sleep 100'
    farm_in_background -j 1 list
    eventually test -e began
    must cancel 1
    await_launcher
    failed 143 "1 was cancelled"
    contains "$(<err)" "1 of 2 lines succeeded"
    eventually is 1 cancelled
}
