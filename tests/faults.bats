#!/usr/bin/env bats
# Hosts that are late, silent, cut off or killed.
# testbed: 20
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
export MUSTER_RSH=${TESTBED_RSH:-} MUSTER_FANOUT=4

# A remote shell that never answers for n3.
hang_on_n3() {
    printf '#!/bin/sh\n[ $1 = n3 ] && exec sleep 200\nexec %s "$@"\n' "$TESTBED_RSH" >rsh
    chmod +x rsh
    export MUSTER_RSH=./rsh
}

# Ranks on all hosts, which print their host and their agent's pid.
start_everywhere() {
    launch_in_background --hosts 'n[1-20]' -N 20 "$@" sh -c \
        'setsid sleep 100 & echo $(hostname) $PPID; until [ -e go ]; do sleep 0.2; done'
    eventually has_lines 20 out
}

agent_on() {
    awk -v host="$1" '$1 == host { print $2 }' out
}

@test "unreachable hosts give 125, their names and the remote shell's words" {
    launch --hosts n1,gone,n2,absent -N 4 touch started
    failed 125 "cannot reach gone: rsh: gone: no such host"
    contains "$stderr" "cannot reach absent"
    [[ ! -e started ]]
    launch --hosts n2 --rsh no-such-shell true
    failed 125 "cannot run no-such-shell"
    no_host_has_leftovers
}

@test "a late host is named, alone, and given up at the timeout" {
    hang_on_n3
    launch --hosts 'n[1-2],n[4-6],n3,n[7-20]' -N 20 --node-timeout 6 true
    failed 125 "still waiting for n3: the remote shell has not started an agent"
    contains "$stderr" "cannot reach n3: no agent answered within 6 s"
    no_host_has_leftovers
}

@test "--spare-nodes starts without hosts that fail or hang" {
    launch --hosts gone,n2,n3,n4 -N 2 --spare-nodes 1 hostname
    printed "n2|n3"
    contains "$stderr" "starting without gone"
    launch --hosts gone,n2,absent --ntasks-per-node 1 --spare-nodes 1 hostname
    failed 125 "cannot reach"
    hang_on_n3
    launch --hosts n3,n4,n5 --ntasks-per-node 1 --spare-nodes 1 hostname
    printed "n4|n5"
    no_host_has_leftovers
}

@test "an agent of another version is refused" {
    printf '#!/bin/sh\necho @muster-agent 99.0\n' >rsh
    chmod +x rsh
    launch --hosts n2 --rsh ./rsh true
    failed 125 "cannot reach n2: it has Muster 99.0, but this is Muster"
}

@test "killing the launcher, an inner agent or its keeper leaves nothing" {
    start_everywhere
    kill -KILL -- "-$launcher"
    eventually no_host_has_leftovers
    for victim in agent keeper; do
        start_everywhere
        for inner in $(seq -f n%g 2 20); do
            pid=$(agent_on "$inner")
            (($(pgrep -c -P "$pid") == 1)) || break # a child besides the rank
        done
        (($(pgrep -c -P "$pid") > 1))
        [[ $victim == agent ]] || pid=$(($(ps -o ppid= -p "$pid")))
        kill -KILL "$pid"
        await_launcher
        [[ $victim == agent ]] && cause="lost node $inner" || cause="keeper of an agent was killed (on $inner)"
        failed 125 "$cause"
        eventually no_host_has_leftovers
    done
}

@test "a stopped launcher and a slow reader are no dead nodes" {
    start_everywhere --node-timeout 2
    kill -STOP "$launcher"
    sleep 4
    kill -CONT "$launcher"
    touch go
    await_launcher
    equal "$status" 0
    equal "$(muster run --hosts n2,n3 -N 2 --node-timeout 2 head -c 20000000 /dev/zero | { sleep 4; wc -c; })" 40000000
}

@test "silence gets a warning after 15 s, and the job goes on when it ends" {
    start_everywhere
    kill -STOP "$(agent_on n2)"
    eventually grep -q "node n2 has been silent for 15 s" err
    kill -CONT "$(agent_on n2)"
    eventually grep -q "node n2 answers again" err
    touch go
    await_launcher
    equal "$status" 0
}

@test "SIGTERM to an agent ends the job with grace" {
    start_everywhere
    kill "$(agent_on n5)"
    await_launcher
    failed 143 "the agent on n5 got SIGTERM"
}
