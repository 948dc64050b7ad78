#!/usr/bin/env bats
# The central database, with a real PostgreSQL on n2, and a cluster's metrics.
# testbed: 2 with-site
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
load site
load pool_site
load database

teardown() {
    [[ ${SITE_DIR:-} ]] || return 0
    tail -n 10 "$SITE_DIR"/log/{main,other}.log "$SERVER/data/log" || :
    [[ ! -s frozen ]] || xargs kill -CONT <frozen || :
    server stop -m immediate || :
    end_marked_processes
    remove_cluster other
    remove_cluster main
    start_cluster main n1 n1,n2
}

knows() {
    ask_as bob clusters '{}'
    [[ $(jq -r '.rows[]? | "\(.name):\(.address)"' <<<"$output" | xargs) == "$1" ]]
}

@test "clusters register and send their records, which users read through their own" {
    need initdb postgresql
    need openssl
    start_server
    submit_as alice -W -J $'it\'s "ü" \\ \xff' -A lab -o secret --wrap 'muster run true; exit 0'
    ask_as alice records '{}'
    failed 125 "no central database"
    configure 'Default = yes' "${DATABASE[@]}"
    start_cluster other n2 n2 "${DATABASE[@]}" 'SSLMode = verify-full' "SSLRootCert = $SERVER/server.crt"
    MUSTER_CLUSTERS=other submit_as bob -W -J 'ü' --wrap true
    submit_as bob -a 1-9 -d afternotok:1 --wrap true
    eventually is "$id" cancelled
    all_is_sent main
    all_is_sent other
    eventually knows "main:n1 other:n2"
    equal "$(sql "SELECT cluster, number, step, user_name, state FROM muster.jobs ORDER BY 1, 2, 3" | xargs)" \
        "main|1|-1|alice|completed main|1|0|alice|completed main|2|-1|bob|cancelled other|1|-1|bob|completed"
    equal "$(PGCLIENTENCODING=UTF8 sql "SELECT name FROM muster.jobs WHERE cluster = 'other'")" ü

    ask_as root records '{"clusters": ["other"]}'
    yields '.rows[]? | [.id, .cluster, .user, .exit_status, .peak_memory_bytes > 0]' '["1","other","bob",0,true]'
    ask_as alice records '{"steps": true, "accounts": ["lab"], "since": 1, "until": 1e300}'
    yields '.rows[]? | .id' '"1" "1.0"'
    contains "$output" secret
    ask_as bob records '{"steps": true}'
    yields '.rows[]? | .cluster + ":" + .id' '"main:1" "main:2_[1-9]" "other:1"'
    lacks "$output" secret
    ask_as bob records '{"ids": ["2_[3-4]"], "users": ["bob"], "states": ["cancelled"]}'
    yields '.rows[]? | .id' '"2_[3-4]"'
    ask_as bob records '{"names": ["\u00c3\u00bc", "'\'') OR true --", "a\u0000", 7], "nodes": "n2"}'
    yields '.rows[]? | .cluster' '"other"'

    sql "$(sed -n '/^```sql/,/^```$/{/^```/!p}' "$MUSTER_SOURCE/docs/database.md")" >report
    equal "$(cut -d '|' -f 1-4 report | xargs)" "main|lab|alice|1 main||bob|1 other||bob|1"

    server stop -m immediate
    stop_controller main KILL
    start_controller main
    knows "main:n1 other:n2"
    ask_as bob records '{}'
    failed 125 "the central database: "
}

@test "records wait while the database is down or hung, and each arrives once" {
    local sums='[.[] | [1, .user_seconds * 1000, .end_time - .start_time]] | transpose | map(add * 10 | round)' local_sums
    need initdb postgresql
    need openssl
    start_server
    configure "${DATABASE[@]}"
    submit_as alice -a 1-20 -o /dev/null -W --wrap true
    all_is_sent main
    sql "SELECT pid FROM pg_stat_activity WHERE application_name = 'musterd'" >frozen
    xargs kill -STOP <frozen
    submit_as bob -a 1-20 -o /dev/null -W --wrap true
    # The server stores a batch whose confirmation nobody hears.
    stop_controller main KILL
    xargs kill -CONT <frozen
    : >frozen
    server stop -m immediate
    start_controller main
    must_as carol run true
    await_site main '.database | (.up | not) and .unsent >= 21 and .why != null'
    server start
    all_is_sent main
    equal "$(sql 'SELECT count(*) FROM muster.jobs')" 41
    must acct --json
    local_sums=$(jq -c ".jobs | $sums" <<<"$output")
    ask_as root records '{}'
    equal "$(jq -cs "[.[].rows[]?] | $sums" <<<"$output")" "$local_sums"
}

@test "a database that is restored gets the later records again, but not those that were pruned" {
    need initdb postgresql
    need openssl
    start_server
    configure "${DATABASE[@]}"
    submit_as alice -W -o /dev/null --wrap true
    submit_as alice -W -o /dev/null -a 1-3 --wrap true
    submit_as alice -W -o /dev/null --wrap 'muster run true'
    all_is_sent main
    sql 'DELETE FROM muster.jobs WHERE number IN (1, 3)'
    server stop
    await_site main '.database.up | not'
    server start
    all_is_sent main
    equal "$(sql 'SELECT number, count(*) FROM muster.jobs GROUP BY 1 ORDER BY 1' | xargs)" "2|3 3|2"
    must pool reload
    all_is_sent main
    equal "$(grep -c 'has lost' "$SITE_DIR/log/main.log")" 1
}

@test "a long report comes whole, and a holder's odd outcome blocks nothing" {
    need initdb postgresql
    need openssl
    start_server
    configure "${DATABASE[@]}"
    ask_as alice hold '{"name": "a\u0000b", "token": "t", "time_limit": 1e300}' release '{"id": "1", "token": "t",
        "outcome": {"exit_status": 1e30, "end_time": 5, "peak_memory_bytes": 0.5, "reason": "\u20ac\u0000"}}'
    equal "$status" 0
    submit_as alice -W --wrap true
    all_is_sent main
    equal "$(sql 'SELECT state, end_time >= start_time FROM muster.jobs ORDER BY number' | xargs)" "failed|t completed|t"
    sql "INSERT INTO muster.jobs (cluster, number, task, step, name, state, uid, submit_time, end_time)
        SELECT 'old', n / 3, -1, -1, 'x', 'failed', 0, now() + n * interval '1 us', now() FROM generate_series(3, 2502) n"
    ask_as bob records '{}'
    equal "$(jq -cs '[.[].rows[]?.cluster] | group_by(.) | map(length)' <<<"$output")" "[2,2500]"
    ask_as bob records '{"limit": 1200}'
    equal "$(jq -s '[.[].rows[]?] | length' <<<"$output")" 1200
}

@test "an account too long for the database's index is refused, and holds back no records" {
    start_server
    configure "${DATABASE[@]}"
    try_as alice batch -W -A "$(head -c 6000 /dev/urandom | base64 -w 0)" --wrap true
    local refusal="$status $stderr"
    submit_as bob -W -A "$(head -c 768 /dev/urandom | base64 -w 0)" --wrap true
    all_is_sent main
    equal "$refusal" "125 muster: a job's account can have at most 1024 bytes"
}

@test "controllers create the schema at once, and refuse a newer one" {
    need initdb postgresql
    need openssl
    start_server
    start_cluster other n2 n2
    write_cluster main n1 n1,n2 'Default = yes' "${DATABASE[@]}"
    write_cluster other n2 n2 "${DATABASE[@]}"
    cat "$SITE_DIR"/pids/*.controller.pid | xargs kill -HUP
    eventually gives 'SELECT count(*) FROM muster.clusters' 2
    lacks "$(<"$SERVER/data/log")" "already exists"
    sql 'UPDATE muster.version SET version = 2'
    must pool reload
    await_site main '.database.why // "" | contains("newer Muster")'
}

@test "a password that others could read is refused, and a wrong one is named" {
    need initdb postgresql
    need openssl
    start_server
    install -m 640 -o muster <(echo wrong) "$SERVER/wrong"
    write_cluster main n1 n1,n2 '[database]' 'Host = n2' "PasswordFile = $SERVER/wrong"
    try pool reload
    failed 125 "unsafe permissions"
    stop_controller main
    run --separate-stderr as muster timeout 20 musterd --cluster "$MUSTER_CONFIG_DIR/main.ini" 3>&-
    contains "$stderr" "unsafe permissions"
    chmod 600 "$SERVER/wrong"
    start_controller main
    await_site main '.database.why // "" | contains("password authentication failed")'
}

@test "a server whose certificate is not checked does not get the password itself" {
    start_server
    sed -i 's/scram-sha-256$/password/' "$SERVER/data/pg_hba.conf"
    server restart
    configure "${DATABASE[@]}"
    await_site main '.database | .up or .why'
    sed -i 's/password$/scram-sha-256/' "$SERVER/data/pg_hba.conf"
    shows "pool status" '.database.why // "" | contains("channel binding")' true
}

@test "metrics are served only where the file asks for them" {
    need curl
    scrape() { run curl -sf --noproxy '*' -m 20 "http://127.0.0.1:9341/$1"; }
    scrape metrics
    equal "$status" 7
    configure '[metrics]' 'Port = 9341'
    submit_as alice -a 1-3 -o /dev/null -W --wrap true
    block_as bob -n 3
    must pool reload
    scrape metrics
    contains "$output" 'muster_jobs{state="running"} 1'
    contains "$output" 'muster_jobs_ended_total{state="completed"} 3'
    contains "$output" 'muster_cores{state="free"} 5'
    scrape other
    equal "$status" 22
    configure
    scrape metrics
    equal "$status" 7
}
