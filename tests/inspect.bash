# What the tests of the commands that look into jobs load, after helpers and pool.
# shellcheck disable=SC2034,SC2154 # helpers read and set these

patient() {
    build_once patient gcc -g "$MUSTER_SOURCE/tests/programs/patient.c"
}

# line_of FILE TEXT: its place in a test program, as a stack names it.
line_of() {
    echo "$1:$(grep -nF -m 1 "$2" "$MUSTER_SOURCE/tests/programs/$1" | cut -d : -f 1)"
}

# start COUNT ARGUMENTS...: launches, waits for so many lines, and sets job. Other tests' jobs are
# this user's too, so it is always named.
start() {
    launch_in_background "${@:2}"
    eventually has_lines "$1" out || { cat err; return 1; }
    job=$(job_of_ranks)
}

job_of_ranks() {
    local pid
    for pid in $(marked_processes); do
        grep -qxz 'MUSTER_RANK=.*' "/proc/$pid/environ" 2>/dev/null &&
            sed -zn 's/^MUSTER_JOB_ID=//p' "/proc/$pid/environ" | tr -d '\0' && return
    done
}

pid_of_rank() {
    timeout 30 muster ps --json "$job" | jq ".ranks[] | select(.rank == $1) | .pid"
}

is_in_state() {
    [[ $(ps -o stat= -p "$1") == "$2"* ]]
}

# stacks_show TEXT...: a sample has all of these. Ranks may need a moment to get there.
stacks_show() {
    local text
    try stacks "$job"
    for text; do
        contains "$output" "$text" || return
    done
}

terminal() {
    tmux -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

# in_terminal COMMAND: runs it in a window of 80 by 24, which stays when it has ended.
in_terminal() {
    need tmux
    terminal -f /dev/null new-session -d -x 80 -y 24 "$1; echo status \$?; exec cat"
}

screen_has() {
    terminal capture-pane -p >screen
    grep -qE -- "$1" screen
}
