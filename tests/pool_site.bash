# What the tests of a cluster's rules and database load, after site.
# shellcheck shell=bash disable=SC2154 # helpers set these

# configure [LINE]...: gives the cluster main these sections.
configure() {
    write_cluster main n1 n1,n2 "$@"
    must pool reload
}

# ask_as USER [REQUEST BODY]...: see programs/pool_ask.c. It sets status, output and stderr.
ask_as() {
    [[ -e $SITE_DIR/bin/pool_ask ]] || install "$MUSTER_BUILD/tests/programs/pool_ask" "$SITE_DIR/bin"
    run --separate-stderr as "$1" timeout -k 2 40 pool_ask "${@:2}" 3>&-
    printf '%s: %s %.200s\nstatus %s\nstdout: %.2000s\nstderr: %.2000s\n' "$1" "$2" "$3" "$status" "$output" "$stderr"
}

# shows_as USER 'COMMAND' FILTER EXPECTED
shows_as() {
    # shellcheck disable=SC2086 # the command is words
    try_as "$1" $2 --json
    yields "$3" "$4"
}

# block_as USER OPTIONS...: queues a job that runs until the file `go` exists, and sets id.
block_as() {
    submit_as "$@" --wrap 'until [ -e go ]; do sleep 0.05; done'
}

# Ends all jobs of the cluster main.
clear_queue() {
    timeout 20 muster cancel --user root,alice,bob,carol 2>/dev/null 3>&- || :
    await_site main '.pending + .running == 0'
}
