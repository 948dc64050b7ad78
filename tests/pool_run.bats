#!/usr/bin/env bats
# Launches and allocations in a pool.
# testbed: 3
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
export MUSTER_RSH=${TESTBED_RSH:-}

teardown() {
    muster pool stop --force >/dev/null 2>&1 || :
    end_marked_processes
}

# A pool on this machine, which seems to have so many cores.
start_pool() {
    export HWLOC_SYNTHETIC="pack:1 core:$1 pu:1"
    muster pool start 3>&-
}

# allocate OPTIONS... COMMAND...: sets as launch does.
allocate() {
    run --separate-stderr timeout -k 2 60 muster alloc "$@"
    printf 'status %s\nstdout: %.2000s\nstderr: %.2000s\n' "$status" "$output" "$stderr"
}

accounted() {
    run muster acct --json "${@:3}"
    yields "[.jobs[] | $1]" "$2"
}

kill_musterd() {
    kill -KILL "$(jq .pid "$MUSTER_POOL/address")"
}

@test "a launch is a job of the pool, on its own cores, and is accounted" {
    start_pool 4
    launch_in_background -n 3 sh -c 'echo $MUSTER_JOB_ID; until [ -e go ]; do sleep 0.1; done'
    eventually has_lines 3 out
    equal "$(sort -u out)" 1
    launch --cpu-bind verbose sh -c 'exit 7'
    failed 7 "CPUs 3;"
    launch -n 2 --immediate true
    equal "$status" 125
    launch -n 5 true
    failed 125 5
    muster run -n 2 echo ran >waiter 2>&1 3>&- &
    eventually grep -q "waits: .*cores.* 1" waiter
    touch go
    wait $!
    await_launcher
    equal "$(grep -c '^ran$' waiter)" 2
    accounted 'select(.id == "1" or .id == "2") | [.state, .exit_status, .peak_memory_bytes > 0]' \
        '[["completed",0,true],["failed",7,true]]'
}

@test "cancelling, a time limit and a killed launcher all free the cores" {
    start_pool 1
    launch_in_background sh -c 'echo; sleep 100'
    eventually has_lines 1 out
    muster cancel 1
    await_launcher
    failed 143 "1 was cancelled"
    launch -t 1s sleep 100
    failed 124 "time limit"
    launch_in_background sh -c 'echo; sleep 100'
    eventually has_lines 1 out
    kill -KILL "$launcher"
    launch muster run echo inner
    printed inner
    accounted .state '["cancelled","timeout","cancelled","completed"]'
}

@test "cancel --signal reaches a launch's ranks, and cancel takes what queue prints" {
    start_pool 1
    launch_in_background sh -c 'trap "echo got; exit 0" USR1; echo; sleep 100 & wait'
    eventually has_lines 1 out
    muster batch -a 0-8:2 --wrap true
    muster cancel '2_[0-8:2]'
    muster cancel --signal USR1 1
    await_launcher
    equal "$status $(xargs <out) $(muster queue --json | jq '.jobs | length')" "0 got 0"
}

@test "a launch outlives musterd, and its result is collected" {
    start_pool 2
    for job in 1 2; do
        muster run sh -c "echo; until [ -e go$job ]; do sleep 0.1; done; exit $job" >>out 2>/dev/null 3>&- &
        launchers+=($!)
        eventually has_lines "$job" out
    done
    kill_musterd
    touch go1
    wait "${launchers[0]}" || :
    muster pool start 3>&-
    launch -n 2 --immediate true
    equal "$status" 125
    touch go2
    wait "${launchers[1]}" || :
    accounted 'select(.id == "1" or .id == "2") | .exit_status' '[1,2]'
}

@test "launches in an allocation pack onto its cores, and wait when it is full" {
    start_pool 6
    allocate -n 4 bash -c '
        muster run printenv MUSTER_SIZE | uniq
        for i in 1 2 3; do muster run -n 2 --cpu-bind verbose sleep 0.5 & done 2>steps
        wait
        muster run -n 5 true; echo $? $MUSTER_JOB_ID $MUSTER_NTASKS; exit 3'
    equal "$status ${lines[*]}" "3 4 125 1 4"
    equal "$(grep -o 'CPUs [0-9]*' steps | sort -u | wc -l) $(grep -c 'waits: ' steps)" "4 1"
    accounted .id '["1","1.0","1.1","1.2","1.3"]' --steps
}

@test "an allocation ends its command when it is cancelled or out of time" {
    start_pool 2
    allocate -t 1s sleep 100
    failed 124 "time limit"
    allocate sh -c 'muster cancel $MUSTER_JOB_ID; exec sleep 100'
    failed 143 "cancelled"
    allocate /dev/null
    failed 126 "cannot run /dev/null"
    allocate -l true
    failed 125 "--label is for 'muster run'"
}

@test "without a pool, an allocation makes one that ends with it" {
    allocate --hosts n2,n3 -N 2 sh -c 'echo $MUSTER_POOL >folder; muster run hostname'
    printed "n2|n3"
    [[ ! -e $(<folder) ]]
    eventually no_host_has_leftovers
}

@test "MPI jobs span a pool's nodes through their daemons, from a batch script too" {
    printf '#!/bin/sh\necho >>%s/logins\nexec %s "$@"\n' "$PWD" "$TESTBED_RSH" >rsh
    chmod +x rsh
    muster pool start --hosts 'n[1-3]' --rsh "$PWD/rsh" 3>&-
    for library in openmpi4 mpich4; do
        mpi_program "$library" world
        MUSTER_RSH=false launch -N 3 ./world 3
        printed "world of 3"
    done
    MUSTER_RSH=false timeout 60 muster batch --wait -w n2,n3 -N 2 -o result --wrap 'muster run ./world 2; muster run -n 1 hostname'
    equal "$(xargs <result) $(wc -l <logins)" "world of 2 n2 2"
}

@test "ranks see only the GPUs that the pool has granted" {
    export HWLOC_XMLFILE=$MUSTER_SOURCE/tests/topologies/gpus.xml
    muster pool start 3>&-
    launch_in_background --gres gpu:3 sh -c 'echo $CUDA_VISIBLE_DEVICES; sleep 100'
    eventually has_lines 1 out
    launch sh -c 'echo ${CUDA_VISIBLE_DEVICES-unset}.'
    [[ $output == . || $output == -1. ]]
    allocate --gres gpu:1 muster run printenv CUDA_VISIBLE_DEVICES
    equal "$(tr , '\n' <<<"$output,$(<out)" | sort | xargs)" "0 1 2 3"
}

@test "steps and farms keep to their job's options, GPUs and memory" {
    export HWLOC_XMLFILE=$MUSTER_SOURCE/tests/topologies/gpus.xml
    muster pool start 3>&-
    allocate -n 2 -c 2 --gpus-per-task 1 muster run sh -c 'echo $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES'
    equal "$(cut -c 1 <<<"$output" | xargs) $(sort -u <<<"$output" | wc -l)" "2 2 2"
    allocate muster run -p other true
    failed 125 "the job's own"
    echo 'printenv CUDA_VISIBLE_DEVICES' >list
    allocate --gres gpu:1 muster farm list
    [[ $output =~ ^[0-3]$ ]]
    echo 'head -c 300M /dev/zero | tail' >list
    allocate --mem 50 muster farm list
    ((status != 0))
}

@test "a launch that waits sits out a restart of musterd" {
    start_pool 1
    muster batch --wrap 'until [ -e go ]; do sleep 0.1; done; muster run echo step >step'
    launch_in_background echo waiter
    eventually grep -q "waits: " err
    kill_musterd
    touch go
    sleep 0.5
    muster pool start 3>&-
    await_launcher
    equal "$status $(<out) $(<step)" "0 waiter step"
}

@test "a removed node serves its job to the end, and no machine joins twice" {
    muster pool start --hosts n1,n2 3>&-
    muster batch -w n2 --wrap 'touch began; until [ -e go ]; do sleep 0.1; done; muster run hostname >step'
    eventually test -e began
    muster nodes remove n2
    touch go
    timeout 30 muster wait 1
    equal "$(<step)" n2
    run muster nodes add localhost
    equal "$status" 125
    contains "$output" "n1 and localhost are the same machine"
}

@test "agents take the topology from their daemon, and still keep to their cores" {
    muster pool start 3>&-
    allocate -n 1 sh -c 'muster run grep Cpus_allowed_list /proc/self/status'
    [[ $output =~ :[[:space:]][0-9]+$ ]]
    need strace
    run strace -f -e trace=openat muster run true
    blueprint=$(grep -o -m 1 '/dev/shm/[^"]*/blueprint-[0-9a-f]*' <<<"$output")
    lacks "$output" /cache/index
    [[ -e $blueprint ]]
    muster pool stop
    eventually test ! -e "${blueprint%/*}"
}

@test "wait says why a job could not start" {
    start_pool 1
    run timeout 30 muster batch --wait -o /dev/null/out --wrap true
    contains "$output" "/dev/null/out"
}

@test "--pty gives a rank on another node a terminal, with its keys and its size" {
    need tmux
    tmux() { command tmux -S "$PWD/tmux" "$@" 3>&-; }
    shows() { tmux capture-pane -p | grep -q "$1"; }
    tmux new-session -d -x 90 -y 30 'muster run --hosts n2 -n 1 --pty bash --norc; echo ended $?; stty -a | grep -o " icanon"; sleep 100'
    tmux send-keys 'echo $(hostname) $(stty size) $(tty | cut -c 1-8)' Enter
    eventually shows "^n2 30 90 /dev/pts"
    tmux send-keys 'echo sleeping$((1 + 1)); sleep 100' Enter
    eventually shows sleeping2
    tmux resize-window -x 70 -y 25
    tmux send-keys C-c
    tmux send-keys 'stty size; exit 5' Enter
    eventually shows "^25 70"
    eventually shows "^ended 5"
    eventually shows "^ icanon"
    tmux kill-server
}
