# shellcheck shell=bash disable=SC2016,SC2154 # ranks expand their own variables; ./run sets others
# Checks of the interconnect, for ./run.

# net_limits FILTER [WRAPPER...]: what jq makes of rxe0's limits, on one line. Takes $probe.
net_limits() {
    "${@:2}" muster net limits --adapter rxe0 --json ${probe:+--probe} 2>/dev/null |
        jq -r ".adapters[0] | [$1] | map(tostring) | join(\" \")"
}

net_packets() {
    cat "/sys/class/infiniband/$1/ports/1/hw_counters/sent_pkts"
}

check_adapters() (
    expect adapters "$(as_user 65536 muster net adapters --json | jq -c '.adapters[]
        | select(.kind == "verbs") | [.name, .on_demand_paging]
        + (.ports[] | [.state, .link_layer, .lid, .interface, .gids[1].gid, .pkeys[].pkey])')" \
        '["rxe0","none","ACTIVE","Ethernet",0,"veth0","::ffff:192.0.2.1",65535]
["rxe1","none","ACTIVE","Ethernet",0,"veth1","::ffff:192.0.2.2",65535]'
)

check_rank_bytes_is_exact() (
    for limit in 4096 65536 1000000 8388608 67109000; do
        read -r bytes term < <(net_limits '.rank_bytes, .limited_by' as_user "$limit")
        expect "the term under $limit" "$term" memlock
        as_user "$limit" register rxe0 "$bytes" && status=0 || status=$?
        expect "registering $bytes" "$status" 0
        as_user "$limit" register rxe0 $((bytes + 4096)) && status=0 || status=$?
        expect "registering a page more than $bytes" "$status" 1
    done
)

check_probe() (
    probe=yes
    for limit in 0 65536 5001216; do
        expect "the probe under $limit" \
            "$(net_limits '.rank_bytes, .probed_bytes' as_user "$limit")" "$limit $limit"
    done
)

# The cgroup keeps the probe small, and would kill one that went past its bound.
check_ipc_lock_counts_as_the_kernel_counts_it() (
    probe=yes
    make_cgroup
    echo 64M >"$group/memory.max"
    low=(in_cgroup prlimit --memlock=65536)
    lifted='.limited_by, .rank_bytes, .probed_bytes == .probe_bound_bytes'
    bound='.limited_by, .rank_bytes, .probed_bytes'
    expect root "$(net_limits "$lifted" "${low[@]}")" "memory 67108864 true"
    expect "a user with the capability" "$(net_limits "$lifted" "${low[@]}" setpriv \
        --reuid=65534 --inh-caps=+ipc_lock --ambient-caps=+ipc_lock)" "memory 67108864 true"
    expect "root without it" "$(net_limits "$bound" "${low[@]}" setpriv \
        --bounding-set=-ipc_lock)" "memlock 65536 65536"
    expect "root in a user namespace" "$(net_limits "$bound" "${low[@]}" unshare -Ur)" \
        "memlock 65536 65536"
)

check_rdma_cgroup() (
    make_cgroup
    expect "regions" "$(net_limits .regions in_cgroup)" 524287
    echo "rxe0 hca_object=40" >"$group/rdma.max"
    expect "regions under a limit" "$(net_limits .regions in_cgroup)" 40
    echo "rxe0 hca_handle=0" >"$group/rdma.max"
    expect "regions without a handle" "$(net_limits .regions in_cgroup)" 0

    expect "the share of two windows" "$(muster run -n 2 --network us,devname=rxe0 sh -c \
        'grep rxe0 /sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup)/../rdma.max' | uniq | xargs)" \
        "rxe0 hca_handle=max hca_object=$(((1048560 + 524287) * 2 / 1024))"
    muster run -n 2 --network us,devname=rxe0 ring_verbs
)

check_verbs_ring() (
    for device in rxe0 rxe1; do
        before=$(net_packets "$device")
        expect "the ring" "$(as_user 65536 muster run -n 3 --network "us,devname=$device" ring_verbs)" \
            "the token went round 3 ranks on $device"
        expect "packets on $device" $(($(net_packets "$device") - before)) 3
    done
)

check_a_rank_can_register_what_it_is_told() (
    expect "the limit, and a page more" "$(as_user 1000000 muster run sh -c 'echo $MUSTER_REG_BYTES
        register rxe0 $MUSTER_REG_BYTES && ! register rxe0 $((MUSTER_REG_BYTES + 4096)) && echo exact' \
        2>err | xargs)" "999424 exact"
    grep "memlock.*(on " err
)

check_open_mpi_uses_the_named_adapter() (
    for pair in "rxe0 rxe1" "rxe1 rxe0"; do
        read -r named other <<<"$pair"
        before=("$(net_packets "$named")" "$(net_packets "$other")")
        expect "the job" "$(UCX_TLS=ib,self muster run -n 2 --network "us,devname=$named" \
            "$RDMA_GUEST_SCRATCH/world" 2)" "world of 2"
        expect "traffic on $named" $(($(net_packets "$named") > before[0])) 1
        expect "packets on $other" $(($(net_packets "$other") - before[1])) 0
    done
)
