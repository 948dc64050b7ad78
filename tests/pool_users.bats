#!/usr/bin/env bats
# A cluster's rules for its users.
# testbed: 2 with-site
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
load site
load pool_site

teardown() {
    [[ ${SITE_DIR:-} ]] || return 0
    tail -n 10 "$SITE_DIR/log/main.log"
    end_marked_processes
    clear_queue
    configure
}

denied() {
    failed 125 "permission denied"
}

@test "nobody reaches another's job" {
    local request
    block_as alice -J shared
    eventually is "$id" running
    for request in "cancel $id" "cancel -s USR1 $id" "cancel ${id}_[1-3:2]" "cancel $id.0" "cancel -u alice" "wait $id"; do
        # shellcheck disable=SC2086 # it is words
        try_as bob@n2 $request
        denied
    done
    MUSTER_ALLOCATION=$id try_as bob run touch joined
    denied
    for request in resume release open; do
        ask_as bob $request "{\"id\": \"$id\", \"nodes\": [\"n1\"], \"command\": \"agent\"}"
        denied
        ask_as root $request "{\"id\": \"$id\", \"nodes\": [\"n1\"], \"command\": \"agent\"}"
        denied
    done
    ask_as root hold "{\"within\": \"$id\"}"
    denied
    ask_as bob cancel '{"owner": 64101, "users": [7], "ids": [7]}'
    yields .count 0
    must_as bob cancel --all
    must_as bob cancel --name shared
    must_as root cancel --all
    must_as bob wait
    submit_as bob -J shared -d singleton -W --wrap true
    shows queue '[.jobs[] | [.user, .state]]' '[["alice","running"]]'
    [[ ! -e joined ]]
}

@test "a holder that keeps coming back does not put off its job's end" {
    local returns
    submit_as alice -W --wrap true
    mapfile -t returns < <(yes $'resume\n'"{\"id\":\"$((id + 1))\",\"token\":\"t\"}" | head -n 40000)
    # This grace leaves a holder 0.05 s to end.
    ask_as alice hold '{"token": "t", "time_limit": 0.01, "grace": -29.95}' "${returns[@]}"
    equal "$status" 125
    is $((id + 1)) timeout
}

@test "a token finds only its own user's job" {
    local body='{"token": "same", "begin": 4e9, "script": {}}' first
    ask_as alice submit "$body"
    first=$output
    ask_as bob submit "$body"
    ask_as alice submit "$body"
    equal "$output" "$first"
    shows queue '[.jobs[] | [.user, .cause]]' '[["alice","begin"],["bob","begin"]]'
}

@test "only administrators change the cluster, and every other message is refused" {
    local request type
    must reserve create kept --cores 1 --start now+9h --duration 1
    for request in 'nodes drain n1' 'nodes resume n1' 'nodes remove n2' 'nodes add n3' 'reserve delete kept' \
        'reserve create --cores 1 --duration 1' 'pool reload'; do
        # shellcheck disable=SC2086 # it is words
        try_as bob $request
        denied
    done
    for type in 0 64 65 66 70 {80..97} 200; do
        ask_as bob "$type" '{"force": true}'
        denied
    done
    block_as alice
    configure '[pool]' 'Administrators = nobody-here' 'AdministratorGroups = chemistry'
    try_as alice pool reload
    denied
    must_as carol reserve delete kept
    shows_as carol "queue $id" '.jobs[].directory' "\"$PWD\""
    must_as carol cancel -u alice
    eventually is "$id" cancelled
}

@test "others' jobs show only what a shared queue needs" {
    mkdir -m 777 secret
    submit_as alice -J known -A lab -D secret -o secret.out -n 2 --mem 100M -W --wrap 'muster run -J secret true; exit 0'
    local ended=$id
    submit_as alice -D secret -o secret.out -n 8 -d "afterok:$ended" --wrap 'sleep 60'
    for request in "queue $id" "acct --steps $ended" "acct $ended.0"; do
        # shellcheck disable=SC2086 # it is words
        must_as alice $request --json
        contains "$output" secret
        # shellcheck disable=SC2086 # it is words
        must_as bob $request --json
        lacks "$output" secret
    done
    shows_as bob "acct -u alice -A lab" '.jobs[] | [.name, .user, .uid, .cluster, .cores, .memory_bytes, .exit_status, .cpu_seconds]' \
        '["known","alice",64101,"main",2,104857600,null,null]'
    shows_as bob "queue --me" .jobs '[]'
    shows_as alice "queue --me" '.jobs[] | [.ranks, .output]' "[8,\"$PWD/secret/secret.out\"]"
}

@test "partitions and reservations admit their users and groups, with no way around" {
    local automatic
    configure '[partition lab]' 'AllowGroups = physics' 'Nodes = n1' '[partition own]' 'AllowUsers = carol' 'Nodes = n2'
    submit_as alice -p lab -W --wrap true
    must_as carol run -p own hostname
    printed n2
    try_as carol batch -p lab --wrap true
    denied
    try_as alice run -p own true
    denied
    automatic=$(muster pool status --json | jq -r '.partitions[-1].name')
    try_as carol batch -w n1 -p "$automatic" --wrap true
    failed 125 "lab own"
    try_as carol batch -w n1 --wrap true
    failed 125 "lab own"
    try reserve create demo --cores 1 --duration 10 --users alise
    failed 125 "no user 'alise'"
    must reserve create demo --cores 1 --duration 10 --users alice --groups carol
    stop_controller main KILL
    start_controller main
    shows_as bob reserve '.reservations[] | [.users, .groups]' '[["alice"],["carol"]]'
    try_as bob batch --reservation demo --wrap true
    denied
    submit_as carol --reservation demo -W --wrap true
    must reserve delete demo
    try_as alice batch -p lab --priority 1 --wrap true
    denied
    await_nodes main
}

@test "jobs are charged to their users' accounts" {
    configure '[pool]' 'RequireAccount = yes' '[account atoms]' 'Groups = physics' '[account salts]' 'Users = bob' \
        '[user bob]' 'DefaultAccount = salts'
    submit_as alice -W --wrap 'muster run -A salts true'
    shows "acct --steps $id" '[.jobs[].account]' '["atoms","atoms"]'
    submit_as bob -W --wrap true
    must_as bob run -A atoms true
    try_as alice batch -A salts --wrap true
    denied
    try_as alice batch -A other --wrap true
    failed 125 "no account 'other'"
    try_as carol batch --wrap true
    failed 125 "needs an account"
    shows "acct -A atoms,salts --by user,account" '[.totals[] | [.account, .user, .jobs]]' \
        '[["atoms","alice",1],["atoms","bob",1],["salts","bob",1],["all","all",3]]'
    try acct --by colour
    failed 125 colour
}

@test "a limit holds back its user, and nobody else" {
    configure '[users]' 'MaxCores = 3' 'MaxSubmitJobs = 2' '[user bob]' 'MaxCores = unlimited'
    try_as alice batch -n 4 --wrap true
    failed 125 "MaxCores=3"
    block_as alice -n 2
    submit_as alice -n 2 --wrap true
    shows "queue $id" '.jobs[] | [.cause, .why]' "[\"limit\",\"waiting at a limit: user 'alice' has MaxCores=3, and 2 in use\"]"
    try_as alice batch --wrap true
    failed 125 "MaxSubmitJobs=2"
    must_as bob run -n 6 true
    touch go
    must_as alice wait
    submit_as alice -W --wrap true
}

@test "who has used less goes first, after a restart too" {
    configure '[account heavy]' '[account light]'
    submit_as alice -A heavy -n 8 -W --wrap 'sleep 0.2'
    must nodes drain n1,n2
    submit_as alice -A heavy -n 8 -o /dev/null --wrap 'echo heavy >>order'
    submit_as alice -A light -n 8 -o /dev/null --wrap 'echo light >>order'
    stop_controller main KILL
    start_controller main
    await_nodes main
    must nodes resume n1,n2
    must_as alice wait
    equal "$(xargs <order)" "light heavy"
}

@test "one user's flood of requests and jobs leaves room for the others" {
    need python3
    local socket
    socket=$(jq -r .socket "$SITE_DIR/state/main/address")
    submit_as alice -a 1-100000 -o /dev/null --wrap 'sleep 0.1'
    as alice env PATH=/usr/bin:/bin timeout 60 python3 -c '
import socket, struct, sys, threading
link = socket.socket(socket.AF_UNIX)
link.connect("\0" + sys.argv[1])
body = b"{\"ids\": [\"%s_[1-50000]\"], \"signal\": \"CONT\"}" % sys.argv[2].encode()
cancel = b"Mu\1" + struct.pack(">BIIII", 74, 1, 0, len(body), 0) + body
threading.Thread(target=link.sendall, args=(cancel * 19000,)).start()
while data := link.recv(65536):
    print(data.count(b"count") * "done\n", end="", flush=True)' "$socket" "$id" >flood 3>&- &
    eventually has_lines 3 flood
    must_as bob run id -un
    printed bob
    (($(wc -l <flood) < 10000))
}

@test "an estimate says when a job would start, and leaves no job" {
    ask_as bob estimate '{"demand": {"ranks": 8}}'
    yields .wait 0
    block_as alice -n 6 -t 10
    ask_as bob estimate '{"demand": {"ranks": 8}}'
    yields '.wait / 60 | round' 10
    ask_as bob estimate '{"demand": {"ranks": 2}, "begin": 4e9}'
    yields .start_time 4000000000
    ask_as bob estimate '{"demand": {"ranks": 9}}'
    failed 125 "never run"
    local last=$id
    block_as alice -n 2
    equal "$id" $((last + 1))
    ask_as bob estimate '{"demand": {"ranks": 8}}'
    yields .wait null
}
