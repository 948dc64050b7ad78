# Checks of the interconnect that need verbs devices. Load this inside tools/rdma-guest, as root,
# with MUSTER_BUILD set to a build folder in which `make check` has built its programs.
#
# Each check_* function runs in a subshell and a folder of its own, and exits at the first thing
# that is wrong, having said what.

net_begin() {
    PATH=$MUSTER_BUILD:$MUSTER_BUILD/examples:$MUSTER_BUILD/tests/programs:$PATH
    cd "$(mktemp -d)" && chmod 777 . || exit
}

# net_expect WHAT GOT EXPECTED
net_expect() {
    [[ $2 == "$3" ]] || { echo "$1: expected '$3', got '$2'"; exit 1; }
}

# net_as_user MEMLOCK COMMAND...
net_as_user() {
    prlimit --memlock="$1" setpriv --reuid=65534 --regid=65534 --clear-groups "${@:2}"
}

# net_limits FILTER [WRAPPER...]: what jq makes of rxe0's limits, on one line. Takes $probe.
net_limits() {
    "${@:2}" muster net limits --adapter rxe0 --json ${probe:+--probe} 2>/dev/null |
        jq -r ".adapters[0] | [$1] | map(tostring) | join(\" \")"
}

# Sets $group to a cgroup that anybody can read, and that lasts until the check ends.
net_make_cgroup() {
    group=/sys/fs/cgroup/net-$BASHPID
    mkdir -m 755 "$group" || exit
    trap 'rmdir "$group"' EXIT
}

net_in_cgroup() (
    echo "$BASHPID" >"$group/cgroup.procs" && exec "$@"
)

net_packets() {
    cat "/sys/class/infiniband/$1/ports/1/hw_counters/sent_pkts"
}

check_adapters() (
    net_begin
    net_expect adapters "$(net_as_user 65536 muster net adapters --json | jq -c '.adapters[]
        | select(.kind == "verbs") | [.name, .on_demand_paging]
        + (.ports[] | [.state, .link_layer, .lid, .interface, .gids[1].gid, .pkeys[].pkey])')" \
        '["rxe0","none","ACTIVE","Ethernet",0,"veth0","::ffff:192.0.2.1",65535]
["rxe1","none","ACTIVE","Ethernet",0,"veth1","::ffff:192.0.2.2",65535]'
)

check_rank_bytes_is_exact() (
    net_begin
    for limit in 4096 65536 1000000 8388608 67109000; do
        read -r bytes term < <(net_limits '.rank_bytes, .limited_by' net_as_user "$limit")
        net_expect "the term under $limit" "$term" memlock
        net_as_user "$limit" register rxe0 "$bytes" && status=0 || status=$?
        net_expect "registering $bytes" "$status" 0
        net_as_user "$limit" register rxe0 $((bytes + 4096)) && status=0 || status=$?
        net_expect "registering a page more than $bytes" "$status" 1
    done
)

check_probe() (
    net_begin
    probe=yes
    for limit in 0 65536 5001216; do
        net_expect "the probe under $limit" \
            "$(net_limits '.rank_bytes, .probed_bytes' net_as_user "$limit")" "$limit $limit"
    done
)

# The cgroup keeps the probe small, and would kill one that went past its bound.
check_ipc_lock_counts_as_the_kernel_counts_it() (
    net_begin
    probe=yes
    net_make_cgroup
    echo 64M >"$group/memory.max"
    low=(net_in_cgroup prlimit --memlock=65536)
    lifted='.limited_by, .rank_bytes, .probed_bytes == .probe_bound_bytes'
    bound='.limited_by, .rank_bytes, .probed_bytes'
    net_expect root "$(net_limits "$lifted" "${low[@]}")" "memory 67108864 true"
    net_expect "a user with the capability" "$(net_limits "$lifted" "${low[@]}" setpriv \
        --reuid=65534 --inh-caps=+ipc_lock --ambient-caps=+ipc_lock)" "memory 67108864 true"
    net_expect "root without it" "$(net_limits "$bound" "${low[@]}" setpriv \
        --bounding-set=-ipc_lock)" "memlock 65536 65536"
    net_expect "root in a user namespace" "$(net_limits "$bound" "${low[@]}" unshare -Ur)" \
        "memlock 65536 65536"
)

check_rdma_cgroup() (
    net_begin
    net_make_cgroup
    net_expect "regions" "$(net_limits .regions net_in_cgroup)" 524287
    echo "rxe0 hca_object=40" >"$group/rdma.max"
    net_expect "regions under a limit" "$(net_limits .regions net_in_cgroup)" 40
    echo "rxe0 hca_handle=0" >"$group/rdma.max"
    net_expect "regions without a handle" "$(net_limits .regions net_in_cgroup)" 0

    with_windows us,devname=rxe0 2 true && cat rdma.max >"$group/rdma.max" || exit
    net_expect "the share of two windows" "$(grep rxe0 "$group/rdma.max" | xargs)" \
        "rxe0 hca_handle=max hca_object=$(((1048560 + 524287) * 2 / 1024))"
    net_in_cgroup with_windows us,devname=rxe0 2 ring_verbs >/dev/null
)

check_verbs_ring() (
    net_begin
    for device in rxe0 rxe1; do
        before=$(net_packets "$device")
        net_expect "the ring" "$(net_as_user 65536 with_windows "us,devname=$device" 3 ring_verbs)" \
            "the token went round 3 ranks on $device"
        net_expect "packets on $device" $(($(net_packets "$device") - before)) 3
    done
)
