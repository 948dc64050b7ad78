#!/usr/bin/env bats
# Looking into a running job, on one machine.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
load pool
load inspect

stuck() {
    need "$(mpi_compiler "$1")"
    OMPI_CC=gcc MPICH_CC=gcc build_once stuck "$(mpi_compiler "$1")" -g -O2 \
        "$MUSTER_SOURCE/tests/programs/stuck.c" -Wl,-rpath,"$LIBRARIES/$1/lib"
}

@test "stacks set the odd rank apart, and fold each MPI library into the call" {
    for library in openmpi4 mpich4; do
        stuck $library
        start 4 -O -n 4 ./stuck 2
        equal "$(sort out | xargs)" "0 of 4 1 of 4 2 of 4 3 of 4"
        eventually stacks_show "|  exchange at $(line_of stuck.c MPI_Barrier)" \
            "|  MPI_Barrier  [0-1,3]" "\`- main at $(line_of stuck.c 'dawdle(argc')  [2]" \
            "   dawdle at $(line_of stuck.c 'pause()')"
        equal "$status $stderr" "0 "
        shows "stacks $job" '.stacks[0] | [.ranks, .count, [.frames[].function]]' \
            '["0-1,3",3,["main","exchange","MPI_Barrier"]]'
        shows "stacks -j $job --ranks 2" '[.stacks[] | .ranks, .frames[1].file]' '["2","stuck.c"]'
        kill "$launcher"
        await_launcher
    done
}

@test "stacks name Fortran and C++, behind a wrapper, and in stripped and rebuilt programs" {
    need mpif90.openmpi
    need g++
    patient
    build_once model mpif90.openmpi -g "$MUSTER_SOURCE/tests/programs/stuck.f90"
    build_once solver g++ "$MUSTER_SOURCE/tests/programs/stuck.cc"
    start 2 -O -n 2 sh -c 'sleep 100 & ./model; :'
    equal "$(sort out | xargs)" "0 of 2 1 of 2"
    eventually stacks_show "physics::relax at $(line_of stuck.f90 'call sleep')" "MPI_Barrier  [1]" \
        "model at $(line_of stuck.f90 'call relax')"
    kill "$launcher"
    await_launcher
    strip -o bare patient
    cp -L patient gone
    start 3 -O -n 1 sh -c './solver; :' : -n 1 ./bare wait : -n 1 ./gone spin
    rm gone
    eventually stacks_show "grid::Solver<int>::wait(int) in solver" "? in bare+0x" "epoll_wait" \
        "spin at patient.c" "[vdso]"
}

@test "a look harms no rank: calls go on, and a stopped rank stays stopped" {
    patient
    start 3 -O -n 2 ./patient wait : -n 1 sh -c './patient wait; exit $?'
    must signal -j "$job" STOP 1
    stopped=$(pid_of_rank 1)
    eventually is_in_state "$stopped" T
    eventually stacks_show "await_signal" "[0-2]"
    must stacks --threads "$job" &
    must stacks "$job"
    wait $!
    eventually is_in_state "$stopped" T
    equal "$(grep -h TracerPid "/proc/$stopped/status" "/proc/$(pid_of_rank 2)/status" | xargs)" \
        "TracerPid: 0 TracerPid: 0"
    shows "ps $job" '[.ranks[].state]' '["sleeping","stopped","sleeping"]'
    kill -USR1 "$(pid_of_rank 2)"
    must signal -j "$job" usr1 0
    eventually stacks_show "[1]"
    lacks "$(<err)" exited
    # The kernel itself interrupts the call of a rank that a signal has stopped.
    must signal -j "$job" CONT
    equal "$stderr" ""
    await_launcher
    failed 9 "rank 1 on $HOSTNAME exited with status 9"
}

@test "ranks that cannot be read are named, and a stopped launcher or agent hangs nothing" {
    patient
    start 2 -O -n 1 ./patient wait : -n 1 ./patient block : -n 1 true
    kill -STOP "$launcher"
    is_blocked() {
        try stacks "$job" --timeout 1
        contains "$stderr" "no stack of rank 1: blocked in the kernel (state D)"
    }
    eventually is_blocked
    failed 1 "no stack of rank 2: ended"
    contains "$output" "[0]"
    try debug "$job" 1
    failed 125 "state D"
    agent=$(pgrep -P "$(pgrep -P "$launcher")")
    kill -STOP "$agent"
    for command in ps top stacks; do
        try $command --timeout 0.2 "$job"
        contains "$stderr" "job $job does not answer"
        ((status > 0))
    done
    kill -KILL "$agent"
    eventually has_ended "$agent"
    try stacks "$job"
    failed 125 "no running job $job"
}

@test "ps lists jobs and ranks, and tames their names" {
    patient
    cp -L patient $'a\e[31mb'
    start 2 -O -n 2 ./$'a\e[31mb' wait
    shows "ps $job" '.jobs[] | [.size, .hosts]' "[2,\"$HOSTNAME\"]"
    shows "ps $job" '.ranks[] | [.rank, .host, .memory_bytes > 0, .cores != "", .cpu_percent < 50]' \
        "[0,\"$HOSTNAME\",true,true,true] [1,\"$HOSTNAME\",true,true,true]"
    grep -qxz MUSTER_RANK=1 "/proc/$(pid_of_rank 1)/environ"
    for command in ps 'top -d 0.1' 'ps --json' stacks; do
        # shellcheck disable=SC2086 # words
        must $command "$job"
        lacks "$output" $'\e'
    done
    must ps "$job"
    contains "$output" 'a\x1b[31mb'
}

@test "bad words are refused, and another user sees nothing" {
    patient
    start 1 ./patient wait
    try signal -j "$job" BOGUS
    failed 125 BOGUS
    try signal -j "$job" TERM 0-1
    failed 125 "has no rank 1"
    try stacks "$job" --ranks 2-1
    failed 125 "the ranks: "
    try debug -j "$job"
    failed 125 "name one rank"
    try debug --debugger no-such-gdb "$job" 0
    failed 125 "cannot run no-such-gdb"
    try top --interval 0
    failed 125 "the least is"
    try ps one two
    failed 125 "unexpected word 'two'"
    need_root
    run setpriv --reuid=65534 --regid=65534 --clear-groups /proc/self/fd/5 signal -j "$job" KILL \
        5<"$MUSTER_BUILD/muster"
    contains "$output" "no running job $job"
    must stacks "$job"
}

@test "top points out idle ranks, shared cores and pinned memory, and shows traffic and power" {
    patient
    port=sys/class/infiniband/mlx4_0/ports/1/counters
    put $port/port_rcv_data 0
    put sys/class/powercap/intel-rapl:0/name package-0
    put sys/class/powercap/intel-rapl:0/energy_uj 0
    cpu=$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    start 3 -O -n 1 taskset -c "$cpu" ./patient spin : -n 1 taskset -c "$cpu" ./patient wait : \
        -n 1 prlimit --memlock=560000 taskset -c "$cpu" ./patient pin
    for ((i = 1; ; i++)); do
        echo $((i * 1000000)) >next && mv next "root/$port/port_rcv_data"
        echo $((i * 1000000)) >next && mv next root/sys/class/powercap/intel-rapl:0/energy_uj
        sleep 0.02
    done 3>&- &
    counter=$!
    try top -d 0.5 --json "$job"
    kill $counter
    yields '.findings[] | [.kind, .ranks]' '["idle","1-2"] ["shared","0-2"] ["pinned","2"]'
    yields '.nodes[] | [.ranks, .watts > 0, .rdma_received_bytes_per_second > 1e6, .pinned_limit_bytes]' \
        '[3,true,true,560000]'
}

@test "top stays readable at 1,000 ranks in a terminal" {
    patient
    start 1000 -O -n 1000 ./patient wait
    in_terminal "muster top -d 0.5 $job"
    eventually screen_has '^idle: ranks 0-999$'
    screen_has "^job $job: 1000 ranks on 1 node"
    screen_has '^NODE .* IP IN/OUT'
    screen_has '^0 .* sleeping '
    terminal send-keys End
    eventually screen_has '^999 .* sleeping '
    terminal resize-window -x 40 -y 12
    eventually screen_has '^9[0-9]*-9[0-9]* of 1000'
    terminal send-keys End
    eventually screen_has '^99[0-9]-1000 of 1000'
    terminal send-keys n s
    eventually screen_has '^1-1 of 1 by least CPU'
    terminal send-keys q
    eventually screen_has '^status 0'
}

@test "debug attaches gdb in a terminal, and the rank outlives a lost one" {
    need gdb
    patient
    start 2 -O -n 2 sh -c './patient spin; :'
    must debug "$job" 1 -- -batch -nx -ex 'frame function main' -ex 'print argv[1]'
    contains "$output" '"spin"'
    run timeout 30 muster debug "$job" 0 -- -q -nx <<<'quit 3'
    equal "$status" 3
    in_terminal "muster debug $job 1 -- -q -nx"
    eventually screen_has '^\(gdb\)'
    try stacks "$job"
    failed 1 "no stack of rank 1: held by a debugger"
    terminal send-keys continue Enter
    eventually screen_has '^Continuing'
    rank=$(pid_of_rank 1)
    eventually is_in_state "$rank" R
    terminal send-keys C-c
    eventually screen_has 'received signal SIGINT'
    terminal kill-server
    eventually stacks_show "main at $(line_of patient.c '    spin();')  [0-1]"
}

@test "the watchdog ends a silent job with its stacks, and spares one that prints anywhere" {
    patient
    launch --watchdog 0.5 -O -n 2 ./patient wait
    failed 124 "the job has printed nothing for 0.5 s"
    contains "$stderr" "main at $(line_of patient.c 'return await_signal')  [0-1]"
    no_process_is_left
    launch --watchdog 1.5 -o 'dots-%t' sh -c 'for _ in 1 2 3 4 5 6 7 8 9 10; do printf .; sleep 0.2; done'
    equal "$status $(<dots-0)" "0 .........."
}

@test "a time limit prints the stacks" {
    patient
    launch -t 1s -O -n 2 ./patient wait
    failed 124 "time limit"
    contains "$stderr" "await_signal at $(line_of patient.c 'return epoll_wait')"
}

@test "a crash is shown from its core file, also behind a wrapper" {
    [[ $(</proc/sys/kernel/core_pattern) != [/\|@]* ]] && ulimit -c unlimited ||
        skip "this machine writes no core files into the working directory"
    patient
    launch -O -n 1 ./patient wait : -n 1 ./patient crash
    failed 139 "rank 1 on $HOSTNAME was killed by SIGSEGV"
    contains "$stderr" "crash at $(line_of patient.c '*nowhere = 1')  [1]"
    launch sh -c './patient crash; exit $?'
    failed 139 "crash at $(line_of patient.c '*nowhere = 1')  [0]"
    ulimit -c 0
    launch sh -c './patient crash; exit $?'
    lacks "$stderr" "crash at"
}

@test "a debugger finds the ranks through MPIR, at launch and by attaching" {
    need gdb
    patient
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 # which takes ptrace
    cat >commands <<'END'
break main
run
set var MPIR_being_debugged = 1
break MPIR_Breakpoint
continue
printf "state %d, size %d\n", MPIR_debug_state, MPIR_proctable_size
printf "last %s %s\n", MPIR_proctable[1].host_name, MPIR_proctable[1].executable_name
eval "shell tr '\\0' '\\n' </proc/%d/environ | grep ^MUSTER_RANK; ls", MPIR_proctable[1].pid
continue
END
    run timeout -k 2 60 gdb -batch -nx -x commands --args muster run -O -n 2 touch ran 3>&-
    contains "$output" "state 1, size 2"
    contains "$output" "last $HOSTNAME $(command -v touch)"
    contains "$output" "MUSTER_RANK=1"
    lacks "$output" $'\nran\n'
    contains "$output" "exited normally"
    [[ -e ran ]]
    start 2 -O -n 2 ./patient wait
    run timeout -k 2 60 gdb -batch -nx -p "$launcher" \
        -ex 'printf "%d ranks, pid %d\n", MPIR_proctable_size, MPIR_proctable[1].pid'
    contains "$output" "2 ranks, pid $(pid_of_rank 1)"
}
