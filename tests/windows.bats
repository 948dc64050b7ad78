#!/usr/bin/env bats
# Windows, tables and registration budgets in launches on one node.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

# Starts a job that holds windows until ./go exists.
hold() {
    launch_in_background --cpu-bind none "$@" sh -c 'echo $MUSTER_JOB_ID; until [ -e go ]; do sleep 0.1; done'
    eventually has_lines 1 out
    holder=$(head -n 1 out)
}

no_window_is_held() {
    [[ $(muster net tables) == "No job holds windows." ]]
}

@test "a token goes round ip windows" {
    for size in 1 5; do
        launch -n "$size" --network ip,devname=lo,instances=2 "$MUSTER_BUILD/examples/ring_ip"
        printed "the token went round $size ranks on lo"
    done
    no_window_is_held
}

@test "the ring turns away a caller without the key" {
    need jq
    launch --network ip,devname=lo bash -c \
        'echo 0123456789abcdef >"/dev/tcp/127.0.0.1/$(jq .tables[0].rows[0].port "$MUSTER_NETWORK_TABLE")"
         exec "$0"' "$MUSTER_BUILD/examples/ring_ip"
    equal "$status" 0
    contains "$stderr" "turned away"
}

@test "a rank inherits its own listening ports in table order, beside the caller's descriptors" {
    need jq
    need ss iproute2
    cat >compare <<'SCRIPT'
for fd in ${MUSTER_WINDOW_FDS//,/ }; do
    ss -Hltnp | grep "pid=$$,fd=$fd)" | awk '{ sub(/.*:/, "", $4); print $4 }'
done | diff - <(jq ".tables[].rows[$MUSTER_RANK].port" "$MUSTER_NETWORK_TABLE") &&
    echo "$(stat -c %a "$MUSTER_NETWORK_TABLE") $(cat /dev/fd/9)"
SCRIPT
    echo kept >file
    launch -n 2 --network ip,devname=lo,mpi,lapi,instances=5 bash compare 9<file
    printed "600 kept|600 kept"
    launch sh -c 'echo $MUSTER_NETWORK_TABLE$MUSTER_WINDOW_FDS$MUSTER_REG_BYTES.'
    printed .
}

@test "the table comes through PMIx too, and MPI runs beside it" {
    pmix_client
    launch -n 2 --network ip,devname=lo ./pmix_client 2 table
    yields '[.tables[].rows[].rank]' "[0,1] [0,1]"
    for library in openmpi4 mpich4; do
        mpi_program "$library" world
        launch -n 2 --network ip,devname=lo ./world 2
        printed "world of 2"
    done
}

@test "busy waits and says for whom, unless it may not; impossible fails at once" {
    export MUSTER_WINDOWS=3
    hold -n 2 --network ip,devname=lo
    run muster net tables --json
    yields '.jobs[] | [.job, (.windows[] | .window, .state)]' "[\"$holder\",0,\"running\",1,\"running\"]"
    run muster net adapters --json
    yields '.adapters[] | select(.name == "lo") | [.windows_in_use, .windows]' "[2,3]"
    launch -n 4 --network ip,devname=lo true
    failed 125 "the job needs 4 windows on lo"
    launch -n 2 --immediate --network ip,devname=lo true
    failed 125 "2 are held by job $holder"
    launch --immediate --network ip,devname=lo,dedicated true
    failed 125 "cannot be dedicated"
    launch --network ip,devname=lo muster run --network ip,devname=lo true
    failed 125 "the one around it holds windows"
    LIMIT=1 launch -n 2 --network ip,devname=lo touch started
    failed 124 "waiting: lo is busy"
    [[ ! -e started ]]
    muster run -n 2 --network ip,devname=lo echo ran >waiter 2>&1 3>&- &
    eventually grep -q "held by job $holder" waiter
    touch go
    wait $!
    equal "$(grep -c '^ran$' waiter)" 2
}

@test "windows stay taken until the job's last process has gone" {
    export MUSTER_WINDOWS=1
    launch_in_background --network ip,devname=lo sh -c 'flock lock sleep 100 & until ! flock -n lock true; do sleep 0.01; done; echo'
    eventually has_lines 1 out
    launch --network ip,devname=lo flock -n lock true
    equal "$status" 0
}

@test "a thousand jobs, many at once and some killed, never share a window" {
    export MUSTER_WINDOWS=6
    # A window's lock dies with its rank, so a second holder shows as a lock that is taken. The
    # first one's dying children may keep it a moment longer, so it and its agent must be alive.
    cat >rank <<'SCRIPT'
window=$(grep -o "\"rank\":$MUSTER_RANK,[^}]*" "$MUSTER_NETWORK_TABLE")
window=${window#*'"window":'}
exec 8>>"window${window%%,*}"
if flock -n 8; then
    ln -sfn "/proc/$$/exe" "rank-of${window%%,*}"
    ln -sfn "/proc/$PPID/exe" "agent-of${window%%,*}"
elif [ -e "rank-of${window%%,*}" ] && [ -e "agent-of${window%%,*}" ]; then
    echo "shared $window" >>clashes
fi
case $1 in 0) kill -KILL $$ ;; 1) kill -KILL "$LAUNCHER" ;; 2) kill -KILL "$PPID" ;; esac
echo >>ran
SCRIPT
    jobs=100
    [[ ! ${MUSTER_TEST_SANITIZED:-} ]] || jobs=20
    for worker in {1..10}; do
        (
            RANDOM=$worker
            for ((i = 0; i < jobs; i++)); do
                timeout -k 1 100 sh -c 'export LAUNCHER=$$; exec "$@"' - \
                    muster run -n $((RANDOM % 3 + 1)) --network ip,devname=lo sh rank $((RANDOM % 16)) || (($? != 124)) || touch hung
            done
        ) >/dev/null 2>&1 3>&- &
        workers+=($!)
    done
    wait "${workers[@]}"
    eventually no_process_is_left
    no_window_is_held
    [[ ! -e clashes ]]
    [[ ! -e hung ]]
    equal "$(echo window*)" "window0 window1 window2 window3 window4 window5"
    has_lines $((jobs * 10)) ran
}

@test "us windows come from the recorded port, and the adapter's name reaches MPI" {
    record_mlx4
    launch --network us sh -c 'cat "$MUSTER_NETWORK_TABLE"'
    yields '.tables[].rows[] | [.adapter, .port, .lid, .gid, .pkey]' '["mlx4_0",1,26,"fe80::2:c903:1:1",65535]'
    launch --network us,devname=mlx4_0 printenv UCX_NET_DEVICES
    printed mlx4_0:1
    launch --network instances=2 sh -c 'echo $UCX_NET_DEVICES$UCX_TLS.'
    printed .
    launch --network us,devname=mlx5_9 true
    failed 125 mlx5_9
}

@test "a rank's budget goes with the cores that it holds, and --reg-mem is kept or refused" {
    record_mlx4
    put proc/meminfo "MemTotal:       1073741824 kB"
    put sys/module/mlx4_core/parameters/log_num_mtt 8
    export HWLOC_SYNTHETIC='pack:1 core:8 pu:1'
    table=$((256 * 8 * $(getconf PAGESIZE) * 7 / 8))
    launch -n 2 printenv MUSTER_REG_BYTES
    printed "$((table / 8))|$((table / 8))"
    contains "$stderr" "log_num_mtt"
    launch -c 4 printenv MUSTER_REG_BYTES
    printed $((table / 2))
    launch --reg-mem 64K printenv MUSTER_REG_BYTES
    printed 65536
    launch --reg-mem 1G touch started
    failed 125 "(on $HOSTNAME)"
    [[ ! -e started ]]
}

@test "launches that share cores are not promised the table twice in silence" {
    record_mlx4
    put sys/module/mlx4_core/parameters/log_num_mtt 8
    export HWLOC_SYNTHETIC='pack:1 core:2 pu:1'
    hold -n 2
    launch -n 2 --reg-mem 64K true
    failed 125 "cannot reserve registered memory: launches on the same cores have been promised"
    launch -n 2 true
    failed 0 "less than MUSTER_REG_BYTES"
}
