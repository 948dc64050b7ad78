# shellcheck shell=bash disable=SC2016 # ranks expand their own variables
# Checks under Yama's restriction of ptrace, which the host's kernel may lack, for ./run.

check_yama() (
    echo 1 >/proc/sys/kernel/yama/ptrace_scope || exit
    trap 'echo 0 >/proc/sys/kernel/yama/ptrace_scope' EXIT
    cp "$MUSTER_BUILD/muster" "$RDMA_GUEST_SCRATCH/patient" .
    user=(as_user 65536 env HOME="$PWD" MUSTER_POOL=none)
    mkfifo lines
    "${user[@]}" ./muster run -n 1 ./patient wait : -n 1 sh -c './patient rest; exit $?' >lines &
    { read -r _ && read -r _; } <lines
    pid=$(pgrep -n patient)
    expect "gdb by itself" "$("${user[@]}" gdb -batch -nx -p "$pid" 2>&1 | grep -c '^ptrace: ')" 1
    expect "stacks" "$("${user[@]}" ./muster stacks --timeout 60 | grep -c 'main at .*\[[01]]')" 2
    expect "debug" "$("${user[@]}" ./muster debug 1 -- -batch -nx -ex bt | grep -c ' in main ')" 1
    "${user[@]}" ./muster debug --debugger true 0
    "${user[@]}" ./muster signal USR1 0
    "${user[@]}" ./muster signal KILL 1
    wait $!
    expect "the status, which is 9 after an interrupted call" $? 137
)
