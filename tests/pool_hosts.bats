#!/usr/bin/env bats
# A pool's commands, across hosts.
# testbed: 4
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
export MUSTER_RSH=${TESTBED_RSH:-}

# Runs one of Muster's commands on n4, as `try` does here.
from_afar() {
    run --separate-stderr timeout -k 2 30 "$TESTBED_RSH" n4 \
        "cd '$PWD' && MUSTER_POOL='$MUSTER_POOL' '$MUSTER_BUILD/muster' $*" 3>&-
    printf 'status %s\nstdout: %.2000s\nstderr: %.2000s\n' "$status" "$output" "$stderr"
}

# Kills Muster's processes and jobs on a host, as a crash would.
crash() {
    local pids
    mapfile -t pids < <(ip netns pids "$1" | grep -vxF "$(<"$TESTBED_DIR/$1.pid")")
    kill -STOP "${pids[@]}" || :
    kill -KILL "${pids[@]}" || :
}

@test "a job spans nodes, and a host that is down is named" {
    printf '%s\n' n2 n3 nowhere >hosts
    must pool start --hostfile hosts
    contains "$stderr" "nowhere down: "
    contains "$stderr" "no such host"
    submit -W -N 2 --wrap 'muster run hostname | sort'
    equal "$(xargs <muster-1.out)" "n2 n3"
    shows acct '.jobs[].nodes' '"n[2-3]"'
    must pool stop
    no_host_has_leftovers
}

@test "nodes are drained, added and removed while jobs run" {
    must pool start --hosts n2
    submit_blocker
    eventually is 1 running
    must nodes drain n2 --reason 'bad fan'
    shows nodes '.nodes[] | [.state, .why]' '["draining","bad fan"]'
    submit --wrap hostname
    is 2 pending
    must nodes add 'n[3-4]'
    must wait 2
    contains "n3 n4" "$(<muster-2.out)"
    must nodes resume n2
    must nodes remove n2 n4
    touch go
    must wait 1
    shows nodes '[.nodes[].name]' '["n3"]'
    try nodes drain n9
    failed 125 n9
}

@test "another login node reaches the pool, past what a login prints" {
    printf '#!/bin/sh\nprintf "Welcome @muster"; echo noise >&2\nexec %s "$@"\n' "$TESTBED_RSH" >rsh
    chmod +x rsh
    must pool start --hosts n2 --rsh ./rsh
    from_afar "batch -W --wrap 'hostname; exit 3'"
    equal "$status $(<muster-1.out)" "3 n2"
    from_afar pool start
    equal "$status" 0
    from_afar pool status --json
    yields .host '"n1"'
    kill_musterd
    from_afar pool start
    failed 125 "on n1"
    must pool start
    from_afar pool stop
    equal "$status" 0
    eventually no_host_has_leftovers
}

@test "a lost node fails its jobs, or requeues them with their output" {
    must pool start --hosts n2
    submit --requeue --wrap 'hostname; [ -e go ] || sleep 100'
    must nodes add n3
    submit -w n3 --wrap 'hostname; sleep 100'
    eventually has_lines 1 muster-1.out
    eventually has_lines 1 muster-2.out
    must nodes add n4
    must nodes drain n2 n3
    touch go
    crash n2
    crash n3
    must wait 1
    equal "$(xargs <muster-1.out)" "n2 n4"
    try wait 2
    ((status != 0))
    shows acct '[.jobs[] | [.state, .attempts]]' '[["completed",2],["node_failed",1]]'
}
