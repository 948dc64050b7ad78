#!/usr/bin/env bats
# A pool through kills, a full disk, strangers and old databases. SEED picks other random moments.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool

# Starts a pool of these nodes, which are all this machine. A file cut-NODE cuts one off.
start_pool() {
    need jq
    printf '#!/bin/sh\n[ ! -e %s/cut-"$1" ] || exit 255\nshift\neval "exec $*"\n' "$PWD" >rsh
    chmod +x rsh
    must pool start --hosts "$1" --rsh "$PWD/rsh"
}

# kill_on NODE NAME: kills this test's processes there that have the name.
kill_on() {
    local pid
    for pid in $(marked_processes); do
        if [[ $(ps -o comm=,args= -p "$pid") == "$2 "*" --name $1" ]]; then
            kill -KILL "$pid" || :
        fi
    done
}

pause_at_random() {
    sleep "0.$(printf %03d $((RANDOM % $1)))"
}

sql() {
    need sqlite3
    sqlite3 "$MUSTER_POOL/pool.db" "$@"
}

@test "through kills of musterd, every acknowledged job runs exactly once" {
    RANDOM=${SEED:-1}
    start_pool a:1,b:1
    submit -o /dev/null --array 1-1500 --wrap 'echo $MUSTER_JOB_ID >>ran'
    seq -f "${id}_%g" 1500 >acknowledged
    (until [[ -e enough ]]; do
        timeout -k 2 20 muster batch --parsable -o /dev/null --wrap 'echo $MUSTER_JOB_ID >>ran' || :
        sleep 0.02
    done >>acknowledged 2>/dev/null 3>&-) &
    for ((round = 0; round < 20; round++)); do
        pause_at_random 120
        kill_musterd
        must pool start
    done
    touch enough
    wait $!
    must wait
    equal "$(sort ran | uniq -d)" ""
    equal "$(comm -23 <(sort acknowledged) <(sort ran))" ""
    shows acct '[.jobs[] | [.state, .attempts]] | unique' '[["completed",1]]'
    equal "$(jq -r '.jobs[].id' <<<"$output" | sort)" "$(sort ran)"
    must pool stop
    equal "$(sql 'PRAGMA integrity_check; SELECT count(*) FROM texts' | xargs)" "ok 0"
}

@test "through kills of node daemons too, jobs fail or are requeued, and no attempt runs twice" {
    RANDOM=${SEED:-1}
    local nodes=(a b)
    start_pool a:1,b:1
    submit -o /dev/null --array 1-150 --wrap 'echo $MUSTER_JOB_ID >>once; sleep 0.01'
    submit -o /dev/null --array 1-150 --requeue --wrap 'echo $MUSTER_JOB_ID >>again; sleep 0.01'
    for ((round = 0; round < 10; round++)); do
        pause_at_random 500
        kill_on "${nodes[RANDOM % 2]}" muster-node
        if ((RANDOM % 2)); then
            kill_musterd
            try pool start
        fi
    done
    must wait 2
    try wait 1
    equal "$(sort once | uniq -d)" ""
    shows "acct 1" '[(.jobs | length), ([.jobs[].state] | unique - ["node_failed"])]' '[150,["completed"]]'
    equal "$(jq -r '.jobs[] | select(.state == "completed").id' <<<"$output" | sort | comm -23 - <(sort once))" ""
    shows "acct 2" '[.jobs[].state] | unique' '["completed"]'
    (($(wc -l <again) <= $(jq '[.jobs[].attempts] | add' <<<"$output")))
    equal "$(sort -u again | wc -l)" 150
}

@test "a restart keeps the queue, dependencies, drains and reservations, and collects results" {
    start_pool a:1,b:1
    must nodes drain b
    must reserve create --name later --cores 1 --hosts a --start now+1h --duration 10
    submit -t 5 --wrap 'touch began; until [ -e go ]; do sleep 0.05; done; touch ended; exit 7'
    submit -t 5 -d afternotok:1 --array 0-9%2 --wrap true
    submit -t 5 -d afterok:1 --wrap true
    must cancel '2_[3-5]' 2_8
    eventually test -e began
    kill_musterd
    touch go
    eventually test -e ended
    must pool start
    try wait
    shows acct '[.jobs[] | select(.state != "completed") | [.id, .state, .exit_status]]' \
        '[["1","failed",7],["2_[3-5,8]","cancelled",null],["3","cancelled",null]]'
    contains "$output" "afterok:1 can never be met"
    shows "acct 2_4" '[.jobs[].id]' '["2_4"]'
    shows nodes '[.nodes[].state]' '["idle","drained"]'
    shows reserve '[.reservations[].name]' '["later"]'
}

@test "a short cut changes nothing; after a long one, a job is requeued and its old attempt killed" {
    MUSTER_NODE_TIMEOUT=2 start_pool a:1
    submit --requeue -o out --wrap 'echo $$; until [ -e go ]; do sleep 0.05; done'
    eventually has_lines 1 out
    kill_on a muster
    eventually grep -q "a is back" "$MUSTER_POOL/log"
    is "$id" running
    touch cut-a
    kill_on a muster
    eventually is "$id" pending
    rm cut-a
    eventually has_lines 2 out
    eventually has_ended "$(head -n 1 out)"
    touch go
    must wait "$id"
    shows acct '[.jobs[] | [.state, .attempts]]' '[["completed",2]]'
}

@test "a full disk refuses new work, and damages nothing" {
    need_root
    unshare --mount true || lacking "needs a mount namespace"
    mkdir disk
    unshare --mount sh -c 'mount -t tmpfs -o size=3m tmpfs disk && touch mounted && exec sleep 100' 3>&- &
    disown
    eventually test -e mounted
    mkdir bin
    printf '#!/bin/sh\nexec nsenter -t %s --mount --wd="$PWD" %s "$@"\n' $! "$(command -v muster)" >bin/muster
    chmod +x bin/muster
    local disk=/proc/$!/root$PWD/disk
    PATH=$PWD/bin:$PATH MUSTER_POOL=$PWD/disk/pool
    start_pool a:1
    submit_blocker
    submit -o /dev/null --array 1-300 --wrap 'echo $MUSTER_JOB_ID >>ran'
    { echo '#!/bin/sh'; head -c 3000000 /dev/zero | tr '\0' '#'; } >large
    try batch large
    failed 125 "is full"
    must batch --wrap true
    cat /dev/zero >"$disk/filler" || :
    try batch --wrap true
    failed 125 "is full"
    touch go
    eventually grep -q "no job starts" "$disk/pool/log"
    try batch --wrap true
    failed 125 "is full"
    must queue
    kill -KILL "$(MUSTER_POOL=$disk/pool musterd_pid)"
    rm "$disk/filler"
    eventually must pool start
    must wait
    shows acct '[(.jobs | length), ([.jobs[].state] | unique)]' '[302,["completed"]]'
    equal "$(wc -l <ran) $(sort -u ran | wc -l)" "300 300"
    must pool stop
    cp "$disk/pool/pool.db" .
    equal "$(MUSTER_POOL=. sql 'PRAGMA integrity_check')" ok
}

@test "another user is turned away, even with the pool's address" {
    need_root
    need setpriv util-linux
    need /usr/bin/python3
    start_pool a:1
    local open
    open=$(mktemp -d /tmp/muster-test-XXXXXX)
    cp "$MUSTER_POOL/address" "$(command -v muster)" "$open"
    chown -R 65534 "$open"
    run env -C "$open" MUSTER_POOL="$open" timeout -k 2 20 \
        setpriv --reuid 65534 --regid 65534 --clear-groups ./muster batch --wrap true
    rm -r "$open"
    equal "$status" 125
    contains "$output" "only its owner"
    run timeout -k 2 20 setpriv --reuid 65534 --regid 65534 --clear-groups /usr/bin/python3 -c '
import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect("\0" + sys.argv[1])
print(link.makefile("rb").read()[20:])' "$(jq -r .socket "$MUSTER_POOL/address")"
    contains "$output" "belongs to another user"
    shows acct .jobs '[]'
}

@test "a second musterd is refused, here or on another host" {
    start_pool a:1
    run -125 timeout -k 2 10 musterd --folder "$MUSTER_POOL"
    contains "$output" "already running"
    kill_musterd
    cp "$MUSTER_POOL/address" address
    jq '.host = "elsewhere"' address >"$MUSTER_POOL/address"
    run -125 timeout -k 2 10 musterd --folder "$MUSTER_POOL"
    contains "$output" "belongs to the host elsewhere"
    cp address "$MUSTER_POOL/address"
    must pool start
}

@test "a stored database of each version is taken up, and a newer one is refused" {
    local copy versions=0
    for copy in "$MUSTER_SOURCE"/tests/schemas/*.sql; do
        rm -rf "$MUSTER_POOL"
        mkdir "$MUSTER_POOL"
        sed "s|@DIRECTORY@|$PWD|g" "$copy" | sql
        start_pool a:1
        must nodes resume a
        must wait 3 4
        equal "$(sort out | xargs)" "after kept-1 kept-2"
        submit --wrap true
        shows "acct 1 2" '[.jobs[] | [.name, .state, .exit_status]]' '[["good","completed",0],["bad","failed",3]]'
        equal "$id" 5
        must pool stop --force
        rm out
        versions=$((versions + 1))
    done
    equal "$(sql 'PRAGMA user_version')" "$versions"
    sql "PRAGMA user_version = $((versions + 1))"
    try pool start
    failed 125 "newer Muster"
}
