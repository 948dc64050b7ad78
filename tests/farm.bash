# What the farm's tests load after helpers.bash.
# shellcheck shell=bash disable=SC2034 # the tests read what is set here

# Runs `muster farm` under a time limit, and sets status, output and stderr.
farm() {
    local kept=$BATS_TEST_TMPDIR.stderr
    status=0
    output=$(XDG_STATE_HOME=$BATS_TEST_TMPDIR/state timeout -k 2 30 muster farm "$@" 2>"$kept" 3>&-) ||
        status=$?
    stderr=$(<"$kept")
    printf 'status %s\nstdout: %.2000s\nstderr: %.2000s\n' "$status" "$output" "$stderr"
}

# As launch_in_background.
farm_in_background() {
    stderr=
    XDG_STATE_HOME=$BATS_TEST_TMPDIR/state setsid muster farm "$@" >out 2>err 3>&- &
    launcher=$!
}

# Writes its arguments to ./list, one to a line.
list() {
    printf '%s\n' "$@" >list
}

# repeat COUNT LINE: writes ./list.
repeat() {
    head -n "$1" <(yes "$2") >list
}

# await FILE: shell code for a line, which waits for that file.
await() {
    echo "until [ -e $1 ]; do sleep 0.02; done"
}

need_two_cores() {
    (($(lscpu -p=core,socket | grep -v '^#' | sort -u | wc -l) >= 2 && $(nproc) >= 2)) ||
        lacking "needs two cores"
}
