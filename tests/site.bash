# What the tests of a cluster load, after helpers and pool. They run inside tools/with-site.
# shellcheck shell=bash disable=SC2034,SC2154 # helpers read and set these

PATH=${SITE_DIR:+$SITE_DIR/bin:}$PATH

# Each test works in a folder that all users can write, and its commands go to the default cluster.
setup() {
    exec </dev/null
    [[ ${SITE_DIR:-} ]] || lacking "a cluster's tests need root, iproute2, munge and cgroup v2"
    export TEST_MARK=$$-$RANDOM$RANDOM
    unset MUSTER_POOL MUSTER_CLUSTERS XDG_STATE_HOME
    export HOME=$SITE_DIR/home/root TMPDIR=/tmp
    cd "$(mktemp -d "$SITE_DIR/work-XXXXXX")" || return
    chmod 777 .
}

teardown() {
    [[ ${SITE_DIR:-} ]] || return 0
    tail -n 10 "$SITE_DIR"/log/*.log | grep -v "without the cgroup controller"
    end_marked_processes
}

# as USER[@HOST] COMMAND...: runs it here or there, in this folder and with this environment.
as() {
    local user=${1%@*} enter=()
    if [[ $1 == *@* ]]; then
        enter=(nsenter --target "$(<"$TESTBED_DIR/${1#*@}.pid")" --net --uts --ipc --mount --wd="$PWD")
    fi
    "${enter[@]}" setpriv --reuid "$user" --regid "$user" --init-groups \
        env HOME="$SITE_DIR/home/$user" USER="$user" LOGNAME="$user" "${@:2}"
}

# try_as USER[@HOST] WORDS...: runs `muster WORDS` under a time limit, and sets status, output, lines
# and stderr.
try_as() {
    run --separate-stderr as "$1" timeout -k 2 "${LIMIT:-30}" muster "${@:2}" 3>&-
    printf '%s: muster %s\nstatus %s\nstdout: %.2000s\nstderr: %.2000s\n' "$1" "${*:2}" "$status" "$output" "$stderr"
}

# The same for one that must succeed.
must_as() {
    try_as "$@"
    equal "$status" 0
}

# submit_as USER[@HOST] OPTIONS...: queues a job, and sets id.
submit_as() {
    must_as "$1" batch --parsable "${@:2}"
    id=$output
}

# Turns the links that build_once has made here into copies, which every user can run.
share_programs() {
    local name
    for name; do
        install "$(realpath "$name")" "$name.copy"
        mv "$name.copy" "$name"
    done
}

# write_cluster NAME CONTROLLER NODES [LINE]...: the lines follow those of [cluster], and may begin
# other sections.
write_cluster() {
    local file=$MUSTER_CONFIG_DIR/$1.ini port
    # The first cluster has port 7001, and a name keeps its port.
    grep -qsx "$1" "$SITE_DIR/names" || echo "$1" >>"$SITE_DIR/names"
    port=$((7000 + $(grep -nx "$1" "$SITE_DIR/names" | cut -d : -f 1)))
    printf '%s\n' '[cluster]' "Controller = $2" "Port = $port" "Nodes = $3" "State = $SITE_DIR/state/$1" \
        "MungeSocket = $SITE_DIR/munge/socket" 'RootJobs = yes' 'RequireControllers = no' "${@:4}" >"$file"
    chmod 644 "$file"
}

# start_cluster NAME CONTROLLER NODES [LINE]...: NODES are hosts, with commas between them. Each has
# 4 made-up cores, or what SITE_TOPOLOGY says in hwloc's words; `real` takes the machine's own.
start_cluster() {
    local node
    write_cluster "$@"
    start_controller "$1"
    for node in ${3//,/ }; do
        start_node "$1" "$node"
    done
    await_nodes "$1"
}

# Ends a cluster's daemons, and removes its file and its state.
remove_cluster() {
    local file
    for file in "$SITE_DIR/pids/$1".*.pid; do
        end_daemon "$file" TERM
    done
    rm -rf "$MUSTER_CONFIG_DIR/$1.ini" "$SITE_DIR/state/$1"
}

# start_controller NAME: returns when it answers. Its log is log/NAME.log.
start_controller() {
    launch_controller "$1"
    await_site "$1" true
}

launch_controller() {
    local host
    host=$(sed -n 's/^Controller = //p' "$MUSTER_CONFIG_DIR/$1.ini")
    # shellcheck disable=SC2016 # the inner shell expands them
    as "muster@$host" setsid -f env -u TEST_MARK sh -c 'cd /; echo $$ >&4; exec musterd --cluster "$0" 4>&-' \
        "$MUSTER_CONFIG_DIR/$1.ini" </dev/null >>"$SITE_DIR/log/$1.log" 2>&1 3>&- 4>"$SITE_DIR/pids/$1.controller.pid"
    await_pid "$SITE_DIR/pids/$1.controller.pid"
}

# So that a daemon can be stopped right after its start.
await_pid() {
    local turn
    for ((turn = 0; turn < 3000; turn++)); do
        [[ ! -s $1 ]] || return 0
        sleep 0.01
    done
    return 1
}

# start_node NAME HOST: its log is log/NAME.HOST.log.
start_node() {
    local group=$SITE_CGROUP/$1.$2 topology=${SITE_TOPOLOGY:-core:4 pu:1}
    [[ $topology != real ]] || topology=
    mkdir -p "$group"
    # shellcheck disable=SC2016 # the inner shell expands them
    as "root@$2" setsid -f env -u TEST_MARK ${topology:+"HWLOC_SYNTHETIC=$topology"} sh -c \
        'echo $$ >&4; echo $$ >"$1/cgroup.procs" && exec muster-warden --cluster "$0" 4>&-' \
        "$MUSTER_CONFIG_DIR/$1.ini" "$group" </dev/null >>"$SITE_DIR/log/$1.$2.log" 2>&1 3>&- 4>"$SITE_DIR/pids/$1.$2.pid"
    await_pid "$SITE_DIR/pids/$1.$2.pid"
}

# stop_controller NAME [SIGNAL] and stop_node NAME HOST [SIGNAL] return when it has ended.
stop_controller() {
    end_daemon "$SITE_DIR/pids/$1.controller.pid" "${2:-TERM}"
}

stop_node() {
    local turn
    end_daemon "$SITE_DIR/pids/$1.$2.pid" "${3:-TERM}"
    for ((turn = 0; turn < 1000; turn++)); do
        ! grep -q 'populated 0' "$SITE_CGROUP/$1.$2/daemon/cgroup.events" || return 0
        sleep 0.02
    done
    return 1
}

end_daemon() {
    local pid turn
    [[ -s $1 ]] || return 0
    pid=$(<"$1")
    rm "$1"
    kill "-$2" "$pid" 2>/dev/null || :
    for ((turn = 0; turn < 1500; turn++)); do
        [[ $(ps -o stat= -p "$pid") == [!Z]* ]] || return 0
        sleep 0.02
    done
    return 1
}

# await_nodes NAME: until all are up.
await_nodes() {
    await_site "$1" '.nodes_up == .nodes'
}

# await_site NAME FILTER: until jq finds that true of the cluster's status.
await_site() {
    local deadline=$((SECONDS + ${PATIENCE:-30}))
    until [[ $(MUSTER_CLUSTERS=$1 muster pool status --json 2>/dev/null 3>&- | jq "$2") == true ]]; do
        if ((SECONDS > deadline)); then
            echo "never true of the cluster $1: $2" >&2
            tail "$SITE_DIR/log/$1".*log >&2
            return 1
        fi
        sleep 0.02
    done
}

# The rest is for with-site. This writes $SITE_DIR/passwd and $SITE_DIR/group.
add_site_users() {
    local user id=64100
    grep -Ev '^(muster|alice|bob|carol):' /etc/passwd >"$SITE_DIR/passwd"
    grep -Ev '^(muster|alice|bob|carol|physics|chemistry):' /etc/group >"$SITE_DIR/group"
    for user in muster alice bob carol; do
        echo "$user:x:$id:$id::$SITE_DIR/home/$user:/bin/bash" >>"$SITE_DIR/passwd"
        echo "$user:x:$id:" >>"$SITE_DIR/group"
        install -d -m 700 -o $id -g $id "$SITE_DIR/home/$user"
        id=$((id + 1))
    done
    printf '%s\n' physics:x:64200:alice,bob chemistry:x:64201:bob,carol >>"$SITE_DIR/group"
    mkdir -p "$SITE_DIR/home/root"
    chown 64100 "$SITE_DIR/state"
}

# start_munged FOLDER: with a new key.
start_munged() {
    local folder=$1
    mkdir -m 755 "$folder"
    mungekey --create --keyfile "$folder/key"
    munged --force --key-file "$folder/key" --socket "$folder/socket" --pid-file "$folder/pid" \
        --log-file "$folder/log" --seed-file "$folder/seed" 2>/dev/null 3>&-
}

remove_site_cgroup() {
    local turn
    echo 1 >"$SITE_CGROUP/cgroup.kill"
    for ((turn = 0; turn < 500; turn++)); do
        ! find "$SITE_CGROUP" -depth -type d -delete 2>/dev/null || return 0
        sleep 0.01
    done
}
