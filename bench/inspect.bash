# The row of `muster stacks`. See rows.bash.
# shellcheck shell=bash disable=SC2016,SC2154 # the loop has its own variable; bench/run sets mode

inspect() {
    local title="Stacks of 64 busy Open MPI 4 ranks" launcher job=
    chosen "$title" || return 0
    if [[ $mode == measure && -x job-openmpi4 ]]; then
        mkfifo computing
        muster run -O -n 64 sh -c 'echo $MUSTER_JOB_ID $$ >>ranks; exec ./job-openmpi4 64 600' \
            </dev/null >computing 2>/dev/null &
        launcher=$!
        read -r -t 120 _ <computing && read -r job _ <ranks
        printf '%s\n' '#!/bin/sh' 'while read -r _ pid; do' \
            'DEBUGINFOD_URLS= gdb -batch -nx -ex backtrace -p $pid </dev/null || exit; done <ranks' >gdb-loop
        chmod +x gdb-loop
    fi
    LIMIT=500 BUDGET=0 LEAST_ROUNDS=1 row "$title" "muster stacks $job" \
        "a loop of \`gdb -batch\`" 10 ./gdb-loop
    [[ ! ${launcher:-} ]] || { kill "$launcher" && wait "$launcher"; } || :
}
