#!/usr/bin/env bats
# `muster farm` on one node.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # lines expand their own variables; helpers set others

load helpers
load farm

@test "each line runs once, with its number, the caller's directory and environment, and no stdin" {
    list 'echo $MUSTER_FARM_LINE $WORD "$(pwd)"' '' '  # a comment' 'cat; echo $MUSTER_FARM_LINE $MUSTER_POOL' \
        'printenv MUSTER_FARM_LINE'
    WORD=hello farm list <<<"not for the jobs"
    printed "1 hello $PWD|4 none|5"
    equal "$stderr" ""
    farm </dev/null
    printed ""
    farm - < <(seq -f 'echo %g' 1500)
    equal "$(sort -n <<<"$output")" "$(seq 1500)"
}

@test "CRLF, a byte-order mark and a missing last newline change nothing; UTF-16 is refused" {
    printf '\xef\xbb\xbfecho a\r\n\r\n# no\r\n/bin/echo b\r\necho c' >list
    farm list
    printed "a|b|c"
    printf 'touch ran\n\xff\xfee\0c\0\n\0' >list
    farm list
    failed 125 "line 2 of list is not plain text"
    [[ ! -e ran ]]
}

@test "a line does what sh -c would do with it" {
    printf 'echo no interpreter $1\n' >script
    chmod +x script
    touch plain
    local line expected
    for line in 'echo -e a' 'A=1 printenv A' 'cd /' 'exit 3' 'no-such-program x' ./plain './script 1' \
        "/bin/echo 'a  b' \"c  d\"'' '' e" '/bin/echo ~ s* #x' '! /bin/false' / 'if'; do
        status=0
        expected=$(sh -c "$line" 2>complaint) || status=$?
        expected="$status $expected"
        farm <<<"$line"
        equal "$status $output" "$expected"
        contains "$stderr" "$(<complaint)"
    done
    list 'cat /proc/self/stat' '/bin/cat "/proc/self/stat"'
    farm list
    equal "$(cut -d ' ' -f 1 <<<"$output")" "$(cut -d ' ' -f 5 <<<"$output")" # each leads its group
}

@test "a line may be longer than an argument can be" {
    list "echo \$# $(head -c 300000 /dev/zero | tr '\0' x) | wc -c"
    farm list
    printed 300003
}

@test "each job's output stays together and exact, however large, in bounded memory" {
    list 'seq 3000000; seq 50000 >&2' 'seq 3000000; seq 50000 >&2'
    XDG_STATE_HOME=$PWD timeout 30 muster farm -O -j 2 list >out 2>err
    cmp out <(seq 3000000; seq 3000000)
    cmp err <(seq 50000; seq 50000)
    XDG_STATE_HOME=$PWD timeout 30 muster farm <<<'printf "a\0"; printf "\377" >/dev/stdout' >out
    cmp out <(printf 'a\0\377')

    list 'head -c 150M /dev/zero; grep VmHWM /proc/$PPID/status >worker'
    equal "$(XDG_STATE_HOME=$PWD timeout 30 muster farm list | wc -c)" $((150 << 20))
    (($(tr -dc 0-9 <worker) < 100000))
}

@test "output that cannot be written stops the farm, and its line is not recorded" {
    list 'echo a'
    run --separate-stderr timeout 30 sh -c 'exec muster farm --record record list >/dev/full'
    failed 125 "cannot write stdout: No space left"
    farm --record record --resume list
    printed a
}

@test "failures are listed at the end, and retried on request" {
    list true 'exit 3' 'kill -SEGV $$' 'echo >>tries; [ $(wc -l <tries) = 4 ]'
    farm list
    failed 3 "line 2 exited with status 3: exit 3"
    contains "$stderr" 'line 3 was killed by SIGSEGV'
    contains "$stderr" '(status 139): kill -SEGV $$'
    contains "$stderr" "1 of 4 lines succeeded"
    farm --retries 2 list
    contains "$stderr" "2 of 4 lines succeeded"
    equal "$(wc -l <tries)" 4
}

@test "a time limit ends one job, with all that it has started" {
    list 'trap "" TERM; timeout 100 sleep 100; sleep 100' 'echo next'
    farm -j 1 -t 0.3s --grace 0.2 list
    failed 124 "line 1 reached the time limit of 0.3 s"
    equal "$output" next
    no_process_is_left
}

@test "jobs have cores of their own, which other launches avoid" {
    need_two_cores
    local cpus='grep Cpus_allowed_list /proc/self/status'
    list "touch a; $(await b); $cpus" "touch b; $(await a); $cpus"
    farm list
    equal "$(sort -u <<<"$output" | wc -l)" 2
    repeat 6 'mkdir alone && sleep 0.02 && rmdir alone'
    farm -j 1 list
    printed ""
    farm -c 2 <<<'echo $OMP_NUM_THREADS'
    printed 2
    farm <<<'muster run -n 1 true'
    equal "$status $stderr" "0 "
    farm -c 60000 list
    failed 125 "too few cores"

    list "$cpus >mine; $(await go)"
    farm_in_background list
    eventually has_lines 1 mine
    launch -c 1 sh -c "$cpus"
    [[ $output != "$(<mine)" ]]
    touch go
    await_launcher
}

@test "only --resume leaves out finished lines, by position and text" {
    list 'echo a' 'echo b; [ -e fixed ]' 'echo c' 'echo d'
    farm list
    equal "$status" 1
    touch fixed
    list 'echo a' 'echo b; [ -e fixed ]' 'echo changed' 'echo d' 'echo a'
    farm --resume list
    printed "a|b|changed"
    contains "$stderr" "2 had before"
    farm --resume list
    printed ""
    farm list
    printed "a|a|b|changed|d"
}

@test "lists on stdin have records of their own, and only a few of successful runs are kept" {
    farm <<<$'echo a\nfalse'
    for i in {1..36}; do
        XDG_STATE_HOME=$PWD/state timeout 30 muster farm <<<": $i"
    done
    equal "$(find state -type f | wc -l)" 33
    farm --resume <<<$'echo a\necho b'
    printed b
    farm --resume <<<$'echo changed\necho b'
    printed changed
}

@test "a record of version 1 opens, torn or not, and no other file is taken for one" {
    list 'echo a' 'echo b' 'echo c'
    cp "$MUSTER_SOURCE/tests/records/farm-1" record
    farm --record record --resume list
    printed "b|c"
    farm --record record --resume list
    printed ""
    farm --record list list
    failed 125 "list is not a farm's record"
    echo "muster-farm-record 2" >record
    farm --record record --resume list
    failed 125 "a later version"
}

@test "Ctrl-C ends the jobs, and --resume goes on from there" {
    list 'echo a' 'trap "echo bye; exit 0" INT; touch began; '"$(await go)" 'echo c'
    farm_in_background -j 1 list
    eventually test -e began
    farm --resume list
    failed 125 "a farm that still runs"
    kill -INT "$launcher"
    await_launcher
    equal "$status" 130
    contains "$(<err)" "2 did not finish"
    equal "$(<out)" $'a\nbye'
    no_process_is_left
    rm began
    touch go
    farm --resume list
    printed c
    [[ -e began ]]
}

@test "a stalled reader holds back the jobs, but not Ctrl-C" {
    repeat 2000 'echo >>ran; seq 20000'
    mkfifo out
    exec 5<>out
    farm_in_background list
    eventually has_lines 100 ran
    sleep 0.5
    kill -INT "$launcher"
    PATIENCE=8 eventually has_ended "$launcher"
    exec 5>&-
    contains "$(<err)" "did not finish"
    (($(wc -l <ran) < 2000))
    eventually no_process_is_left
}

@test "SIGKILL of the farm, its worker or the keeper leaves nothing, and the record holds" {
    local victim
    list 'echo a' '[ -e go ] || { (setsid sleep 100 &); echo $PPID >worker; sleep 100; }'
    for victim in farm worker keeper; do
        rm -f worker go
        farm_in_background -j 1 --record record list
        eventually has_lines 1 worker
        eventually has_lines 2 record
        case $victim in
        farm) kill -KILL "$launcher" ;;
        worker) kill -KILL "$(<worker)" ;;
        keeper) kill -KILL $(($(ps -o ppid= -p "$(<worker)"))) ;;
        esac
        await_launcher
        [[ $victim == farm ]] || failed 125 "line 2 was lost with"
        eventually no_process_is_left
        touch go
        farm --record record --resume list
        printed ""
    done
}

@test "Ctrl-Z pauses the jobs" {
    list "echo \$\$ >job; exec sleep 100"
    farm_in_background list
    eventually has_lines 1 job
    kill -TSTP "$launcher"
    eventually grep -q '^State:.T' "/proc/$(<job)/status"
    kill -CONT "$launcher"
    eventually grep -q '^State:.S' "/proc/$(<job)/status"
    kill "$launcher"
    await_launcher
    equal "$status" 143
}

@test "lines start as they come down a pipe" {
    farm < <(echo touch first && eventually test -e first && echo echo second)
    printed second
}

@test "a terminal shows progress and the time left" {
    need script util-linux
    list true 'sleep 1'
    run env TERM=xterm XDG_STATE_HOME="$PWD" timeout 30 script -qec 'muster farm list' /dev/null
    contains "$output" "1 of 2 lines done, 1 running, about"
    contains "$output" "2 of 2 lines succeeded"
}

@test "with -n each line is an MPI job, even of more ranks than there are cores" {
    mpi_program openmpi4 world
    list './world 2' 'A=1 ./world 2' './world 2 exit 1 7' '/bin/echo : x'
    farm -n 2 list
    failed 7 "line 3 exited with status 7"
    equal "$(grep -c '^world of 2$' <<<"$output")" 2
    contains "$output" $': x\n: x'
    local ranks=$(($(nproc) + 1))
    farm -n "$ranks" <<<"./world $ranks"
    printed "world of $ranks"
    no_process_is_left
}
