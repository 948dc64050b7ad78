# What the tests of a pool's commands load, after helpers.
# shellcheck disable=SC2034,SC2154 # helpers read and set these

teardown() {
    tail -n 20 "$MUSTER_POOL/log" 2>/dev/null || :
    timeout -k 2 20 muster pool stop --force >/dev/null 2>&1 3>&- || :
    end_marked_processes
}

# Runs any of Muster's commands under a time limit, and sets status, output, lines and stderr.
try() {
    run --separate-stderr timeout -k 2 30 muster "$@" 3>&-
    printf 'muster %s\nstatus %s\nstdout: %.2000s\nstderr: %.2000s\n' "$*" "$status" "$output" "$stderr"
}

# The same for one that must succeed.
must() {
    try "$@"
    equal "$status" 0
}

# Queues a job, and sets id.
submit() {
    must batch --parsable "$@"
    id=$output
}

# Queues a job that runs until the file `go` exists.
submit_blocker() {
    submit "$@" --wrap 'until [ -e go ]; do sleep 0.05; done'
}

# shows 'COMMAND' FILTER EXPECTED: jq makes this of the command's JSON.
shows() {
    # shellcheck disable=SC2086 # the command is words
    try $1 --json
    yields "$2" "$3"
}

# is ID STATE
is() {
    [[ $(timeout -k 2 10 muster acct --json "$1" | jq -r '[.jobs[].state] | unique | join(",")') == "$2" ]]
}

musterd_pid() {
    jq .pid "$MUSTER_POOL/address"
}

kill_musterd() {
    local pid
    pid=$(musterd_pid)
    kill -KILL "$pid"
    eventually has_ended "$pid"
}
