#!/usr/bin/env bats
# Looking into jobs across hosts, and in a pool. Each host has only this test's jobs.
# testbed: 5
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # ranks expand their own variables; helpers set others

load helpers
load pool
load inspect
export MUSTER_RSH=${TESTBED_RSH:-}

# Muster's processes of that name on a host.
pids_on() {
    ip netns pids "$1" | grep -xFf <(pgrep "^$2")
}

@test "every command reaches through a deep tree without an id, and names a node that hangs" {
    need gdb
    patient
    MUSTER_FANOUT=2 start 4 --hosts 'n[2-5]' -N 4 sh -c \
        '[ $MUSTER_RANK = 2 ] && exec ./patient spin; exec ./patient rest'
    shows ps '[.jobs[].hosts], [.ranks[].host]' '["n[2-5]"] ["n2","n3","n4","n5"]'
    eventually stacks_show "[0-1,3]" "spin at patient.c"
    shows 'top -d 0.3' '[.nodes[].host], (.findings[] | select(.kind == "idle") | .ranks)' \
        '["n2","n3","n4","n5"] "0-1,3"'
    must debug 3 -- -batch -nx -ex 'shell hostname' -ex backtrace
    contains "$output" $'\nn5\n'
    contains "$output" "in main"
    agent=$(pids_on n5 muster-agent)
    kill -STOP "$agent"
    try stacks --timeout 3
    failed 1 "no stack of rank 3: no answer from n5"
    contains "$output" "spin at patient.c"
    kill -CONT "$agent"
    must signal KILL 2
    await_launcher
    failed 137 "rank 2 on n4"
    eventually no_host_has_leftovers
    try stacks
    failed 125 "you have no running job"
}

@test "of several jobs, one must be named" {
    patient
    start 1 ./patient rest
    muster run ./patient rest >second 3>&- &
    eventually has_lines 1 second
    shows ps '[.jobs[].size], .ranks' '[1,1] null'
    try signal KILL
    failed 125 "several jobs are running"
    contains "$stderr" "$job"
    must signal -j "$job" KILL
    await_launcher
    must signal KILL
    eventually no_host_has_leftovers
}

@test "a launch inside a batch job is found from the login node" {
    need gdb
    patient
    must pool start --hosts 'n[2-3]'
    submit -N 2 --wrap 'muster run ./patient rest; until [ -e go ]; do sleep 0.05; done'
    eventually has_lines 2 muster-1.out
    shows ps '[.jobs[].id], [.ranks[].host]' '["1.0"] ["n2","n3"]'
    job=1
    eventually stacks_show "pause" "[0-1]"
    must debug 1.0 1 -- -batch -nx -ex backtrace
    contains "$output" "in main"
    daemon=$(pids_on n2 muster-node)
    kill -STOP "$daemon"
    try stacks
    kill -CONT "$daemon"
    failed 125 "job 1: cannot reach it on n2"
    must signal TERM
    has_no_launch() {
        try stacks 1
        contains "$stderr" "no ranks were found in job 1"
    }
    eventually has_no_launch
    touch go
    must wait 1
    must pool stop
    eventually no_host_has_leftovers
}

@test "a batch job's time limit puts its launch's stacks in its output" {
    patient
    must pool start --hosts 'n[2-3]'
    submit -N 2 -t 3s --wrap 'muster run ./patient wait'
    try wait 1
    is 1 timeout
    contains "$(<muster-1.out)" "main at $(line_of patient.c 'return await_signal')  [0-1]"
}
