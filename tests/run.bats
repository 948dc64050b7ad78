#!/usr/bin/env bats
# Plain programs on one node: the command line, what ranks find, and how a job ends.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

@test "every command has --help and --version" {
    for command in "" run agent; do
        contains "$(muster ${command:+"$command"} --help)" "usage: muster"
        [[ $(muster ${command:+"$command"} --version) =~ ^muster\ [0-9]+\.[0-9]+ ]]
    done
}

@test "bad usage is 125, and names its cause" {
    launch
    failed 125 "no program"
    launch --nonsense true
    failed 125 "unknown option --nonsense"
    launch --lab true
    failed 125 "unknown option --lab"
    launch -n 0 true
    failed 125 "-n: '0' is not a whole number"
    launch -n
    failed 125 "-n needs a value"
    launch -n 70000 true
    failed 125 "room for 65535"
    launch -N 2 true
    failed 125 "2 nodes were asked for"
    launch -o 'x%q' true
    failed 125 "'%q' is not a field"
    launch --stdin 5 -n 2 true
    failed 125 "rank 5"
    launch --signal USR1@60 true
    failed 125 "needs --time"
}

@test "ranks learn who they are" {
    launch -n 2 sh -c 'echo $MUSTER_RANK/$MUSTER_SIZE $MUSTER_LOCAL_RANK/$MUSTER_LOCAL_SIZE $MUSTER_NODELIST'
    printed "0/2 0/2 $HOSTNAME|1/2 1/2 $HOSTNAME"
    launch -n 2 printenv MUSTER_JOB_ID
    equal "$(sort -u <<<"$output" | grep -c .)" 1
}

@test "arguments and variables arrive untouched, whatever their bytes" {
    ODD=$'\xff\n$(x)' launch sh -c 'printf "[%s]" "$@" "$ODD"' - -n --help '' 'a  b' $'\xe9' '\:' '\\:' a:b
    equal "$output" $'[-n][--help][][a  b][\xe9][:][\\:][a:b][\xff\n$(x)]'
}

@test "each program has its own count, variables and directory" {
    mkdir other
    KEPT=k launch -n 2 --export=ALL,WHO=a sh -c 'echo $MUSTER_RANK $WHO$KEPT ${PWD##*/}' : \
        -D other --export='WHO="b,c"' sh -c 'echo $MUSTER_RANK $WHO$KEPT $(basename "$(pwd)")'
    printed "0 ak ${PWD##*/}|1 ak ${PWD##*/}|2 b,c other"
}

@test "ranks get disjoint shares of the caller's CPUs, unless told otherwise" {
    (($(nproc) >= 2)) || lacking "needs two CPUs"
    mask() { sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status; }
    export -f mask
    launch -n 2 bash -c mask
    [[ ${lines[0]} != "${lines[1]}" ]]
    launch -n 2 --cpu-bind=none bash -c mask
    printed "$(mask)|$(mask)"
    last=$(mask | grep -o '[0-9]*$')
    equal "$(taskset -c "$last" muster run -n 2 bash -c mask 2>/dev/null | sort -u)" "$last"
}

@test "more ranks than cores get one line, and are told to yield" {
    launch -n $(($(nproc) + 1)) printenv OMPI_MCA_mpi_oversubscribe
    equal "$(sort -u <<<"$output")" 1
    equal "$(wc -l <<<"$stderr")" 1
    contains "$stderr" oversubscribed
}

@test "ranks get the umask and limits, and no blocked or ignored signal" {
    output=$(umask 027; ulimit -S -s 4096 -n 100 -l 32; trap '' PIPE USR1
        muster run bash -c 'umask; ulimit -s; ulimit -n; ulimit -l')
    equal "$(paste -s <<<"$output")" $'0027\t4096\t100\t'"$(ulimit -H -l)"
    equal "$(trap '' PIPE; muster run grep -cE '^Sig(Blk|Ign):\s0*$' /proc/self/status)" 2
}

@test "the first failure sets the status and ends the others" {
    launch -n 2 sh -c '[ $MUSTER_RANK = 1 ] && exit 3; sleep 100'
    equal "$status" 3
    equal "$(grep -v oversub <<<"$stderr")" "muster: rank 1 on $HOSTNAME exited with status 3"
    launch -n 2 sh -c '[ $MUSTER_RANK = 1 ] && kill -SEGV $$; sleep 100'
    failed 139 "rank 1 on $HOSTNAME was killed by SIGSEGV"
    no_process_is_left
}

@test "a plain rank may finish early" {
    launch true : sh -c 'sleep 0.3; echo late'
    printed late
}

@test "with --keep-going the others finish, and the status tells of the failure" {
    launch --keep-going sh -c 'exit 4' : sh -c 'sleep 0.3; echo late'
    failed 4 "the others go on"
    equal "$output" late
}

@test "a program that cannot run is reported once" {
    launch -n 20 no-such-program
    failed 127 "cannot run no-such-program: No such file"
    equal "$(grep -c 'cannot run' <<<"$stderr")" 1
    touch plain
    launch ./plain
    failed 126 "Permission denied"
    printf '#!/bin/sh\r\n' >dos
    chmod +x dos
    launch -n 20 ./dos
    failed 126 "carriage return"
    equal "$(grep -c 'cannot run' <<<"$stderr")" 1
    launch -D nowhere true
    failed 125 "cannot enter the directory $PWD/nowhere"
    launch touch started : no-such-program
    [[ $status == 127 && ! -e started ]]
}

@test "signals arrive as they were sent" {
    launch_in_background -n 2 sh -c 'trap "echo usr1" USR1; trap "echo int; exit 0" INT; echo up; while :; do sleep 0.05; done'
    eventually has_lines 2 out
    kill -USR1 "$launcher"
    eventually has_lines 4 out
    kill -INT "$launcher"
    await_launcher
    equal "$status $(paste -s -d ' ' out)" "0 up up usr1 usr1 int int"
    for signal in TERM HUP; do
        launch_in_background sh -c 'echo up; exec sleep 100'
        eventually has_lines 1 out
        kill "-$signal" "$launcher"
        await_launcher
        equal "$status" $((128 + $(kill -l "$signal")))
    done
}

@test "SIGKILL follows after the grace time, or a second interrupt" {
    launch_in_background --grace 0.3 sh -c 'trap "" TERM; echo up; sleep 100'
    eventually has_lines 1 out
    kill "$launcher"
    await_launcher
    equal "$status" 143
    launch_in_background --grace 100 sh -c 'trap "echo caught" INT; echo up; while :; do sleep 0.05; done'
    eventually has_lines 1 out
    kill -INT "$launcher"
    eventually has_lines 2 out
    sleep 0.1
    kill -INT "$launcher"
    await_launcher
    equal "$status" 130
}

@test "a program behind a wrapper gets its grace time too" {
    echo 'trap "sleep 1; echo saved; exit" TERM; echo up; while :; do sleep 0.05; done' >inner
    launch_in_background sh -c 'sh inner; echo unreached'
    eventually has_lines 1 out
    kill "$launcher"
    await_launcher
    equal "$status $(paste -s -d ' ' out)" "143 up saved"
}

@test "a time limit gives 124, after its warning" {
    launch -t 2s --signal=USR1@1 sh -c 'trap "echo warned" USR1; while :; do sleep 0.05; done'
    failed 124 "time limit of 2 s"
    equal "$output" warned
}

@test "a detached helper neither holds the job open nor survives it" {
    launch sh -c 'setsid sleep 100 & (setsid yes >&2 &) 2>/dev/null; echo $PMIX_SERVER_TMPDIR'
    equal "$status" 0
    no_process_is_left
    [[ $output && ! -e $output ]]
}

@test "nothing is left after SIGKILL of the launcher's group, the agent or the keeper" {
    for victim in group agent keeper; do
        launch_in_background -n 2 sh -c 'setsid sleep 100 & echo $PPID $PMIX_SERVER_TMPDIR; sleep 100'
        eventually has_lines 2 out
        read -r agent folder <out
        case $victim in
        group) kill -KILL -- "-$launcher" ;;
        agent) kill -KILL "$agent" ;;
        keeper) kill -KILL $(($(ps -o ppid= -p "$agent"))) ;;
        esac
        await_launcher
        [[ $victim == group ]] || failed 125 "the $victim"
        eventually no_process_is_left
        [[ ! -e $folder ]]
    done
}

@test "a later job removes the folder of one that was killed outright" {
    folder=$(mktemp -d "/dev/shm/muster-$EUID-XXXXXXXXXXXX")
    touch -d '2 minutes ago' "$folder"
    launch true
    [[ ! -e $folder ]]
}

@test "1,000 ranks run under a low limit on open files" {
    (($(ulimit -H -n) > 4000)) || lacking "needs a hard limit of 4,000 open files"
    ulimit -S -n 64
    launch -n 1000 printenv MUSTER_RANK
    equal "$status $(sort -n <<<"$output" | cksum)" "0 $(seq 0 999 | cksum)"
}

@test "too low a hard limit on open files is an error, not a hang" {
    ulimit -n 80
    launch -n 100 sleep 100
    failed 125 "Too many open files"
    no_process_is_left
}

@test "a rank can launch a job, which is cleaned up with it" {
    launch -n 2 muster run -n 2 sh -c 'echo $MUSTER_RANK/$MUSTER_SIZE'
    printed "0/2|0/2|1/2|1/2"
    launch_in_background muster run sh -c 'echo $PMIX_SERVER_TMPDIR; sleep 100'
    eventually has_lines 1 out
    kill -KILL "$launcher"
    eventually no_process_is_left
    [[ ! -e $(<out) ]]
}

@test "closed standard descriptors and an ignored SIGCHLD do no harm" {
    muster run touch a <&- >&- 2>&-
    (trap '' CHLD; exec muster run touch b)
    [[ -e a && -e b ]]
}

@test "the launcher and the agent are small, and idle while ranks compute" {
    ! ldd "$MUSTER_BUILD/muster" | grep -q libasan || skip "sanitizers take memory"
    mpi_program openmpi4 world
    launch_in_background -n 2 ./world 2 hang 0
    eventually has_lines 1 out
    agent=$(pgrep -P "$(pgrep -P "$launcher")")
    switches() { awk '/ctxt_switches/ { sum += $2 } END { print sum }' "/proc/$1/status"; }
    sleep 0.5
    before="$(switches "$launcher") $(switches "$agent")"
    sleep 1
    equal "$(switches "$launcher") $(switches "$agent")" "$before"
    for pid in "$launcher" "$agent"; do
        (($(awk '/VmHWM/ { print $2 }' "/proc/$pid/status") < 16384))
    done
}
