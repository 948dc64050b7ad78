#!/usr/bin/env bats
# A pool's commands, on one node.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool

# Starts a pool whose node seems to have eight cores, with these lines as its configuration.
start_pool() {
    need jq
    printf '%s\n' "$@" >site.ini
    HWLOC_SYNTHETIC='pack:2 core:4 pu:1' must pool start --config site.ini
}

@test "without a pool, commands say so, and all have help" {
    local command
    for command in queue nodes acct reserve wait 'cancel 1' 'pool status' 'batch --wrap true'; do
        # shellcheck disable=SC2086 # it is words
        try $command
        failed 125 "muster pool start"
        equal "$output" ""
        must "${command%% *}" --help
        contains "$output" "usage: muster ${command%% *}"
    done
    must pool stop
    [[ ! -e $MUSTER_POOL ]]
}

@test "a pool starts once, privately, and leaves nothing when it stops" {
    need jq
    timeout -k 2 20 muster pool start 2>&1 3>&1 7>&1 | timeout 20 cat
    equal "$(stat -c %a "$MUSTER_POOL")" 700
    local pid
    pid=$(musterd_pid)
    must pool start
    shows "pool status" '[.pid, .nodes_up]' "[$pid,1]"
    submit_blocker
    eventually is "$id" running
    try pool stop
    failed 125 force
    must pool stop --force
    no_process_is_left
    must pool start
    is "$id" cancelled
}

@test "a script runs as it was submitted, whatever its line ends" {
    must pool start
    mkdir 'w%d'
    printf '\xef\xbb\xbf' >job.sh
    printf '%s\r\n' '#!/bin/bash' '#SBATCH -J "a b" -o lost # comment' '#SBATCH --mail-type=END -A x' \
        '#MUSTER -e %x.err' 'echo "$#:$1:$2:$KEPT:$ADDED:${PWD##*/}"' 'echo trouble >&2; exit 3' >>job.sh
    KEPT=k try batch -W -D 'w%d' -o out-%j --export ALL,ADDED=a job.sh : --wait
    equal "$status $output" "3 Submitted batch job 1"
    contains "$stderr" "no use for --mail-type"
    equal "$(<'w%d/out-1')" "2:::--wait:k:a:w%d"
    equal "$(<'w%d/a b.err')" trouble
    KEPT=k must batch -W --export NONE <<<'echo "from stdin$KEPT"'
    equal "$(<muster-2.out)" "from stdin"
}

@test "a bad submission is refused with its cause" {
    start_pool
    printf '#!/bin/sh\n\n#SBATCH --time=soon\ntrue\n' >job.sh
    try batch job.sh
    failed 125 "job.sh:3: --time"
    try batch --cpu-bind=cores --wrap true
    failed 125 "--cpu-bind"
    try batch -n 9 --wrap true
    failed 125 9
    try batch -p nowhere --wrap true
    failed 125 nowhere
    try batch -a 5-1 --wrap true
    failed 125 5-1
    try batch -d afterok:99 --wrap true
    failed 125 99
    shows acct .jobs '[]'
}

@test "arrays and dependencies" {
    start_pool
    submit -a 1-5:2 --wrap 'until [ -e go ]; do sleep 0.05; done; echo $MUSTER_ALLOCATION; [ $MUSTER_ALLOCATION != 1_3 ] || exit 7'
    submit -d afterany:1 --wrap 'cat muster-1_[135].out'
    submit -d afterok:1 --wrap true
    shows "queue 2" '.jobs[].why | contains("afterany:1")' true
    touch go
    try wait 1
    failed 7 "job 1: failed"
    must wait 2
    equal "$(xargs <muster-2.out)" "1_1 1_3 1_5"
    eventually is 3 cancelled
    shows "acct -t failed" '[.jobs[].id]' '["1_3"]'
    shows "acct 1 --totals" '[.totals[] | [.state, .jobs]] | sort' '[["all",3],["completed",2],["failed",1]]'
}

@test "a job that waits says why, and a short one passes it" {
    start_pool
    submit_blocker -n 6 -t 10
    submit -n 8 -t 10 --wrap true
    submit -t 20 --wrap true
    submit -t 5 --wrap true
    must wait 4
    shows queue '[.jobs[] | [.id, .state]] | sort' '[["1","running"],["2","pending"],["3","pending"]]'
    shows "queue 1,2" '.jobs | sort_by(.id) | (.[1].expected_start_time - .[0].start_time) / 60 | round' 10
    must queue -t pending
    contains "$output" "job 1"
    shows nodes '.nodes[] | [.state, .free_cores, .cores]' '["mixed",2,8]'
    touch go
    must wait
}

@test "a partition caps its jobs together, and a bad file changes nothing" {
    start_pool '[partition cpu]' 'MaxCPUsPerNode = 6' 'Default = yes' '[partition gpu]' 'MaxTime = 10'
    submit_blocker -n 4
    submit_blocker -n 4
    submit -p gpu -n 4 -W --wrap true
    is 2 pending
    try batch -p gpu -t 11 --wrap true
    failed 125 gpu
    printf '[partition cpu]\nMaxCPUsPerNode = many\n' >bad.ini
    try pool start --config bad.ini
    failed 125 "muster: bad.ini:2: "
    cmp site.ini "$MUSTER_POOL/pool.ini"
    shows "pool status" '.partitions[] | select(.name == "cpu") | .max_cpus_per_node' 6
    shows "pool status" 'any(.partitions[].name; test("^[0-9]+-gb-8-cores$"))' true
    sed -i 's/= 6/= 8/' "$MUSTER_POOL/pool.ini"
    must pool reload
    eventually is 2 running
}

@test "reserved cores are kept, and the others stay in use" {
    start_pool
    must reserve create demo --cores 3 --duration 1h
    shows reserve '.reservations[] | [.name, .cores, (.end_time - .start_time | round)]' '["demo",3,3600]'
    submit_blocker -n 5
    submit --wrap true
    submit --reservation demo -n 3 -W --wrap true
    is 1 running
    shows "queue 2" '.jobs[].why | contains("demo")' true
    must reserve delete demo
    must wait 2
    must cancel 1
    try wait 1
    must reserve create later --nodes 1 --start now+1h --duration 10
    submit -t 2h --wrap true
    submit -t 30 -W --wrap true
    is 4 pending
    try reserve create --cores 1 --start 2001-01-01 --duration 10
    failed 125 past
}

@test "limits end a job, and its account says so" {
    need jq
    must pool start
    try batch -W -t 1s --wrap 'sleep 30'
    equal "$status" 124
    try batch -W --mem 20M --wrap 'head -c 300M /dev/zero | tail | sleep 20'
    shows acct '[.jobs[].state]' '["timeout","out_of_memory"]'
}

@test "cancel signals or ends the chosen jobs" {
    start_pool
    submit -J a --wrap 'trap "exit 5" USR1; touch ready; while :; do sleep 0.05; done'
    submit_blocker -J b -a 1-20
    try cancel
    failed 125 --all
    must cancel --name b
    eventually is 2 cancelled
    eventually test -e ready
    must cancel 1 --signal USR1
    try wait 1
    equal "$status" 5
}

@test "accounts have steps and usage, and names do no harm" {
    need jq
    must pool start
    submit -W -J $'=1+1,\e[2Jü' --wrap 'muster run sh -c "head -c 50M /dev/zero | cksum"'
    shows acct '.jobs[] | [.id, .state, .exit_status, .name, .cpu_seconds > 0, .peak_memory_bytes > 0, .energy_joules != 0]' \
        '["1","completed",0,"=1+1,\u001b[2Jü",true,true,true]'
    shows "acct --steps" '[.jobs[].id]' '["1","1.0"]'
    must acct
    contains "$output" '=1+1,\x1b[2Jü'
    must acct --csv
    contains "${lines[1]}" "1,\"'=1+1,\\x1b[2Jü\","
    shows "acct --since now+1h" .jobs '[]'
}

@test "a killed musterd is named, and waiting outlasts it" {
    start_pool
    muster batch -W --wrap 'touch ready; until [ -e go ]; do sleep 0.05; done; muster queue; exit 4' >out 2>err 3>&- &
    launcher=$!
    eventually test -e ready
    kill_musterd
    try queue
    failed 125 "'muster pool start' brings it back"
    touch go
    eventually grep -q away muster-1.out
    must pool start
    await_launcher
    equal "$status" 4
    equal "$(grep -c away muster-1.out) $(grep -c running muster-1.out)" "1 1"
    kill_musterd
    must pool stop --force
    no_process_is_left
}

@test "a stopped musterd is named, and a repeated submission counts once" {
    start_pool
    kill -STOP "$(musterd_pid)"
    muster batch --wrap true >out 2>err 3>&- &
    launcher=$!
    try queue
    eventually grep -q again err
    kill -CONT "$(musterd_pid)"
    failed 125 stopped
    await_launcher
    equal "$status" 0
    shows acct '[.jobs[].id]' '["1"]'
}
