# How bench/run measures. Each kind of row prints lines of a Markdown table.
#
# $mode is `measure`; `list`, to print the titles of the chosen rows; or the reason to skip them.
# A command is words between spaces, with no shell syntax: `env` sets variables.
# shellcheck disable=SC2154 # bench/run sets mode, pattern and work

LIMIT=${BENCH_LIMIT:-60}    # seconds for one run
BUDGET=${BENCH_SECONDS:-5}  # seconds for one row, once it has the least rounds
LEAST_ROUNDS=${BENCH_ROUNDS:-3}
MOST_ROUNDS=100

table_line() {
    printf '| %s ' "$@"
    echo '|'
}

# Whether the row with this title is to be run.
chosen() {
    [[ ${1,,} =~ ${pattern,,} ]] || return
    [[ $mode != list ]] || { echo "$1"; return 1; }
}

# Prints why a command cannot run, if a program in it is missing.
obstacle() {
    local words word program=
    [[ $mode == measure ]] || { echo "$mode"; return; }
    read -r -a words <<<"$1"
    for word in "${words[@]}"; do
        if [[ $word == ./* || (! $program && $word != env && $word != *=*) ]]; then
            program=$word
            command -v "$word" >/dev/null || { echo "no ${word##*/}"; return; }
        fi
    done
}

# Runs a command once under the time limit.
run_once() {
    local words
    read -r -a words <<<"$1"
    timeout -k 5 "$LIMIT" "${words[@]}" </dev/null 2>"$work/errors"
}

# note_failure COMMAND INDEX: a run that must not count. One of Muster's fails the whole benchmark.
note_failure() {
    failures[$2]=$((failures[$2] + 1))
    echo "bench: failed: $1" >&2
    tail -n 5 "$work/errors" >&2
    [[ " $1 " != *" muster "* ]] || touch "$work/failed"
}

# Prints the milliseconds of one run, whose output goes through a pipe and is dropped.
time_once() {
    timeout -k 5 "$LIMIT" hyperfine --shell=none --runs 1 --output=pipe --style=none \
        --command-name run --export-csv "$work/run.csv" "$1" </dev/null >"$work/errors" 2>&1 &&
        awk -F , 'NR == 2 { print $2 * 1000 }' "$work/run.csv"
}

# warm_up COMMAND INDEX: an untimed first run, which must print at least $BYTES. It has two tries.
warm_up() {
    local bytes
    for _ in 1 2; do
        bytes=$(run_once "$1" | wc -c) && ((bytes >= ${BYTES:-0})) && return
        note_failure "$1" "$2"
    done
    return 1
}

# median COLUMN, of the lines on stdin. It prints nothing for none.
median() {
    awk -v column="$1" 'NF { print $column }' | sort -g |
        awk '{ v[NR] = $1 } END { if (NR) print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# Three digits, or more in front of the point.
rounded() {
    awk -v n="$1" 'BEGIN { printf(n >= 99.95 ? "%.0f" : "%#.3g", n) }'
}

# take_turns MEASURE COMMAND...: runs them in rounds, each of which another one leads.
# Sets, for each, `samples` (a line for each good run), `failures` and `trouble` (why there is none).
take_turns() {
    local measure=$1 commands=("${@:2}") began round turn i sample
    samples=() failures=() trouble=()
    for i in "${!commands[@]}"; do
        samples[i]='' failures[i]=0 trouble[i]=$(obstacle "${commands[i]}")
        trouble[i]=${trouble[i]:+skipped: ${trouble[i]}}
        [[ ${trouble[i]} ]] || warm_up "${commands[i]}" "$i" || trouble[i]=failed
        [[ ! ${trouble[0]} ]] || trouble[i]=${trouble[i]:-skipped}
    done
    [[ ! ${trouble[0]} ]] || return 0
    began=$SECONDS
    for ((round = 0; round < LEAST_ROUNDS || (round < MOST_ROUNDS && SECONDS - began < BUDGET); round++)); do
        for turn in "${!commands[@]}"; do
            i=$(((turn + round) % ${#commands[@]}))
            [[ ! ${trouble[i]} ]] || continue
            if sample=$("$measure" "${commands[i]}") && [[ $sample ]]; then
                samples[i]+=$sample$'\n'
            else
                note_failure "${commands[i]}" "$i"
            fi
        done
    done
    for i in "${!commands[@]}"; do
        [[ ${samples[i]}${trouble[i]} ]] || trouble[i]=failed
    done
}

# figure INDEX COLUMN: a command's median for the table, or why it has none.
figure() {
    [[ ! ${trouble[$1]} ]] || { echo "${trouble[$1]}"; return; }
    rounded "$(median "$2" <<<"${samples[$1]}")"
    ((failures[$1] == 0)) || echo " (${failures[$1]} failed)"
}

# compare TITLE COLUMN lower|higher TARGET PEER-INDEX PEER-NAME: one line, from take_turns.
compare() {
    local title=$1 column=$2 better=$3 target=$4 peer=$5 ratio='' met='' ours theirs
    if [[ ! ${trouble[0]}${trouble[peer]} ]]; then
        ours=$(median "$column" <<<"${samples[0]}")
        theirs=$(median "$column" <<<"${samples[peer]}")
        read -r ratio met < <(awk -v a="$ours" -v b="$theirs" -v better="$better" -v target="$target" \
            'BEGIN { r = better == "lower" ? b / a : a / b; printf "%.2f %s\n", r, (r >= target + 0 ? "yes" : "no") }')
    fi
    [[ ${trouble[0]} != failed ]] && ((failures[0] == 0)) || met=no
    [[ $target != - ]] || target='' met=''
    table_line "$title" "$(figure 0 "$column")" "$6" "$(figure "$peer" "$column")" "$ratio" \
        "$target" "$met" "$(grep -c . <<<"${samples[0]}")"
}

# comparison_heading UNIT
comparison_heading() {
    table_line Work "Muster$1" Peer "Peer$1" Ratio Target Met Runs
    echo '|---|--:|---|--:|--:|--:|---|--:|'
}

# [BYTES=N] row TITLE MUSTER-COMMAND [PEER-NAME TARGET PEER-COMMAND]...
# TARGET is the least ratio of the peer's time to Muster's, or - for none.
row() {
    local title=$1 commands=("$2") names=('') targets=('') peer
    chosen "$title" || return 0
    for ((peer = 3; peer < $#; peer += 3)); do
        names+=("${@:peer:1}") targets+=("${@:peer+1:1}") commands+=("${@:peer+2:1}")
    done
    take_turns time_once "${commands[@]}"
    for ((peer = 1; peer < ${#commands[@]}; peer++)); do
        compare "$title" 1 lower "${targets[peer]}" "$peer" "${names[peer]}"
    done
}

# pingpong_row TITLE MUSTER-COMMAND PEER-NAME TARGET PEER-COMMAND
pingpong_row() {
    chosen "$1" || return 0
    take_turns run_once "$2" "$5"
    compare "$1: latency, µs" 1 lower "$4" 1 "$3"
    compare "$1: bandwidth, MB/s" 2 higher "$4" 1 "$3"
}

cpu_nanoseconds() {
    awk '{ sum += $1 } END { printf "%.0f\n", sum }' /proc/"$1"/task/*/schedstat
}

# Runs a job that computes for 3 s. For its launcher, keeper and agent, each the child of the one
# before, prints the peak resident MiB and the CPU milliseconds in 2 s of that time.
watch_once() {
    local words job pid pids=() before=() figures='' i
    read -r -a words <<<"$1"
    rm -f "$work/lines"
    mkfifo "$work/lines"
    timeout -k 5 "$LIMIT" "${words[@]}" </dev/null >"$work/lines" 2>"$work/errors" &
    job=$! pid=$!
    {
        read -r _ && sleep 0.3 && for i in 0 1 2; do
            pid=$(pgrep -P "$pid" '^muster') && before[i]=$(cpu_nanoseconds "$pid") && pids[i]=$pid
        done && sleep 2 && for i in "${!pids[@]}"; do
            figures+=$(awk -v used=$(($(cpu_nanoseconds "${pids[i]}") - before[i])) \
                '$1 == "VmHWM:" { printf "%f %f ", $2 / 1024, used / 1e6 }' "/proc/${pids[i]}/status")
        done
        wait "$job"
    } <"$work/lines" && (($(wc -w <<<"$figures") == 6)) && echo "$figures"
}

footprint_heading() {
    table_line Process 'Peak resident, MiB' 'CPU in 2 s of computing, ms' Target Met
    echo '|---|--:|--:|---|---|'
}

# footprint_row TITLE MUSTER-COMMAND
footprint_row() {
    local process column=1 met
    chosen "$1" || return 0
    BUDGET=0 take_turns watch_once "$2"
    for process in launcher keeper agent; do
        met=$(awk -v size="$(median $column <<<"${samples[0]}")" -v failures="${failures[0]}" \
            -v cpu="$(median $((column + 1)) <<<"${samples[0]}")" \
            'BEGIN { if (size != "") print (size < 16 && cpu < 1 && !failures ? "yes" : "no") }')
        table_line "$1: $process" "$(figure 0 $column)" "$(figure 0 $((column + 1)))" \
            'under 16 MiB and 1 ms' "$met"
        column=$((column + 2))
    done
}

limit_heading() {
    table_line Figure Measured Target Met
    echo '|---|--:|---|---|'
}

# limit_line TITLE FIGURE LIMIT UNIT
limit_line() {
    table_line "$1" "$2" "under $3 $4" \
        "$(awk -v n="$2" -v limit="$3" 'BEGIN { print (n ~ /^[0-9.]+$/ && n + 0 < limit ? "yes" : "no") }')"
}

# queue_row TITLE JOBS [NAME COMMAND]...: times each command in a pool where so many jobs wait.
queue_row() {
    local -x MUSTER_POOL=$work/queue
    local title=$1 pair pid
    chosen "$title" || return 0
    if muster pool start && muster nodes drain "$(muster nodes | awk 'NR == 2 { print $1 }')" &&
        timeout -k 5 300 "$MUSTER_BUILD/bench/flood" "$2"; then
        for ((pair = 3; pair < $#; pair += 2)); do
            BUDGET=1 take_turns time_once "${@:pair+1:1}"
            limit_line "$title: ${*:pair:1}" "$(figure 0 1)" 50 ms
        done
        pid=$(muster pool status --json | grep -Eo '"pid": [0-9]+')
        limit_line "$title: musterd's peak memory" \
            "$(rounded "$(awk '$1 == "VmHWM:" { print $2 / 1024 }' "/proc/${pid##* }/status")")" 128 MiB
    else
        touch "$work/failed"
    fi
    muster pool stop --force
}
