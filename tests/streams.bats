#!/usr/bin/env bats
# Input, output and terminals on one node.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

@test "rank 0 gets stdin byte for byte, and the others none" {
    head -c 20000000 /dev/urandom >data
    launch -n 2 -l cksum <data
    printed "0: $(cksum <data)|1: $(cksum </dev/null)"
    launch -n 2 -l --stdin 1 cksum < <(cat data)
    printed "0: $(cksum </dev/null)|1: $(cksum <data)"
    launch --stdin none wc -c <data
    printed 0
}

@test "with --stdin all, a rank that does not read holds up no other" {
    head -c 20000000 /dev/urandom >data
    launch --stdin all -n 2 sh -c 'cksum; touch read' : sh -c 'until [ -e read ]; do sleep 0.05; done' < <(cat data)
    printed "$(cksum <data)|$(cksum <data)"
}

@test "what rank 0 does not read stays unread" {
    loop() { while read -r line; do muster run echo "$line"; done | paste -s -d ' '; }
    seq 3 >lines
    equal "$(loop <lines)" "1 2 3"
    equal "$(seq 3 | loop)" "1 2 3"
}

@test "a forwarded file is wound back to what was read" {
    seq 500000 >lines
    equal "$({ muster run --stdin all -n 2 sh -c 'read -r _; read -r _'; head -n 1; } <lines)" 3
}

@test "output is byte-exact" {
    head -c 30000000 /dev/urandom >data
    muster run sh -c 'cat data; cat data >&2' >out 2>err
    cmp data out
    cmp data err
    equal "$(muster run -n 2 cat data 2>/dev/null | wc -c)" 60000000
}

@test "lines of different ranks never mix, however long" {
    for rank in 0 1 2 3; do
        for length in 10 5000 70000 3000000; do
            for _ in 1 2 3 4 5; do
                head -c "$length" /dev/zero | tr '\0' "$rank"
                echo
            done
        done >"data$rank"
    done
    muster run -n 4 sh -c 'exec cat data$MUSTER_RANK' 2>/dev/null | { sleep 0.5; cat; } >out
    equal "$(sort out | cksum)" "$(sort data? | cksum)"
}

@test "an unfinished line is shown after a moment, or at once with -u" {
    launch_in_background sh -c 'printf prompt; sleep 100'
    eventually grep -q prompt out
    launch -u sh -c 'printf a; until [ -s marker ]; do sleep 0.01; done; echo b' : sh -c 'sleep 0.1; echo x; sleep 0.05; echo >marker'
    equal "$(tr -cd abx <<<"$output" | wc -c)" 3
}

@test "labels are as wide as srun's, and start every line" {
    launch -n 11 -l printf 'a\n\nb'
    equal "$(grep -E '^ ?(0|10):' <<<"$output" | sort -s -n | paste -s -d '|')" " 0: a| 0: | 0: b|10: a|10: |10: b"
    launch -l sh -c 'printf a; sleep 1; echo b' : sh -c 'sleep 0.6; echo x'
    equal "$(grep -cE '^[01]: [abx]+$' <<<"$output")" "${#lines[@]}"
}

@test "-o and -e take patterns" {
    launch -n 2 -o 'o.%3t.%N' -e 'e.%j.%%' sh -c 'echo out $MUSTER_RANK; echo $MUSTER_JOB_ID >&2'
    equal "$output$(cat "o.000.$HOSTNAME" "o.001.$HOSTNAME")" $'out 0\nout 1'
    equal "e.$(sort -u e.*).%" "$(echo e.*)"
    launch -l -o 'both.%n' sh -c 'echo out; echo err >&2'
    equal "$(sort both.0)" $'0: err\n0: out'
    launch -o nowhere/file touch started
    failed 125 "cannot write $PWD/nowhere/file"
    [[ ! -e started ]]
}

@test "last words arrive, before the news of the failure" {
    run muster run sh -c 'echo one; printf two >&2; kill -KILL $$'
    equal "$status ${lines[*]:0:2}" "137 one two"
    contains "${lines[2]}" "muster: rank 0"
    launch bash -c 'exec > >(sleep 0.1; cat); echo through a helper'
    printed "through a helper"
}

@test "a slow reader holds the ranks back, and no memory piles up" {
    mkfifo pipe
    muster run sh -c 'head -c 200000000 /dev/zero; touch finished' >pipe 3>&- &
    exec 5<pipe
    sleep 1
    [[ ! -e finished ]]
    equal "$(wc -c <&5)" 200000000
    wait $!
}

@test "a job whose reader is stuck can still be ended" {
    mkfifo pipe
    muster run yes >pipe 3>&- &
    launcher=$!
    exec 5<pipe
    sleep 0.5
    touch out err
    kill "$launcher"
    await_launcher
    equal "$status" 143
    no_process_is_left
}

@test "a closed pipe ends the job, and a write error fails it" {
    run bash -c 'timeout 60 muster run yes | head -n 1; echo ${PIPESTATUS[0]}'
    equal "${lines[*]}" "y 141"
    run bash -c 'muster run echo lost >/dev/full'
    equal "$status" 125
    contains "$output" "cannot write stdout: No space left"
    ln -s /dev/full full.0
    launch -o full.%t echo lost
    failed 125 "No space left"
}

terminal() {
    tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@" 3>&-
}

shows() {
    terminal capture-pane -p | grep -q "$1"
}

open_terminal() {
    need tmux
    terminal new-session -d -x 150 -y 50 "PS1='$ ' bash --norc"
    eventually shows '^\$'
}

in_state() {
    [[ $(ps -o stat= -p "$(<pid)") == "$1"* ]]
}

@test "on a terminal: input, prompt output, Ctrl-Z, fg and Ctrl-C" {
    open_terminal
    echo 'echo $$ >pid; [ -t 1 ] && echo on a terminal; exec sed s/^/got:/' >rank
    terminal send-keys 'muster run sh rank' Enter
    eventually shows '^on a terminal'
    terminal send-keys one Enter
    eventually shows '^got:one'
    terminal send-keys C-z
    eventually shows Stopped
    eventually in_state T
    terminal send-keys fg Enter
    eventually in_state S
    terminal send-keys two Enter
    eventually shows '^got:two'
    terminal send-keys C-c
    eventually has_ended "$(<pid)"
    eventually shows '^\$ *$'
    terminal send-keys 'echo status=$?' Enter
    eventually shows '^status=130'
}

@test "in the background it does not stall on the terminal, and reads it after fg" {
    open_terminal
    echo 'until [ -e go ]; do sleep 0.05; done; echo running; exec sed s/^/got:/' >rank
    terminal send-keys 'muster run sh rank &' Enter 'echo typed; touch go' Enter
    eventually shows 'running$'
    terminal send-keys fg Enter
    eventually shows '^muster run sh rank'
    terminal send-keys later Enter
    eventually shows '^got:later'
}

@test "Ctrl-C ends a shell loop of launches" {
    open_terminal
    echo 'for i in 1 2; do muster run sh -c "echo round $i; exec sleep 100"; done' >loop
    terminal send-keys 'bash loop' Enter
    eventually shows '^round 1'
    terminal send-keys C-c
    eventually shows '^\$ *$'
    run ! shows 'round 2'
}

@test "--fold keeps slow lines whole, and folds a flood" {
    launch -n 2 --fold sh -c 'printf "working"; sleep 0.5; echo " done"; printf last'
    equal "$output" $'0-1: working done\n0-1: last'
    [[ ! ${MUSTER_TEST_SANITIZED:-} ]] || return 0
    launch -n 4 --fold -o folded seq 100000
    equal "$(cut -d : -f 1 folded | uniq -c | xargs)" "100000 0-3"
}

@test "--fold prints a shared line once, and a lone one without waiting for the end" {
    launch -n 4 --fold sh -c 'echo all; [ $MUSTER_RANK = 1 ] || echo most; echo end >&2'
    equal "${lines[*]}" "0-3: all 0,2-3: most"
    contains "$stderr" "0-3: end"
    launch_in_background -n 2 --fold sh -c '[ $MUSTER_RANK = 0 ] || echo lone; sleep 100'
    eventually grep -q '^1: lone$' out
}

@test "ordered output reaches a slow reader whole" {
    equal "$(timeout -k 2 60 muster run -n 2 --stdout ordered head -c 30M /dev/zero | (sleep 0.5 && wc -c))" $((60 << 20))
    TMPDIR=/absent launch --stdout ordered true
    failed 125 "cannot keep output in /absent"
}
