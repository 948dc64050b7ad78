#!/usr/bin/env bats
# `muster net`, on recorded hardware.
# shellcheck disable=SC2016,SC2154 # scripts expand their own variables; bats sets others

load helpers

# put PATH CONTENT, under MUSTER_SYSROOT, which it sets.
put() {
    export MUSTER_SYSROOT=$PWD/root
    mkdir -p "$MUSTER_SYSROOT/${1%/*}"
    echo "$2" >"$MUSTER_SYSROOT/$1"
}

record_mlx4() {
    local device=sys/class/infiniband/mlx4_0
    put proc/meminfo "MemTotal:       67108864 kB"
    put sys/module/mlx4_core/parameters/log_num_mtt 20
    put sys/module/mlx4_core/parameters/log_mtts_per_seg 3
    put $device/device/numa_node 1
    put $device/device/net/ib7/dev_port 0
    put $device/ports/1/state "4: ACTIVE"
    put $device/ports/1/link_layer InfiniBand
    put $device/ports/1/rate "56 Gb/sec (4X FDR)"
    put $device/ports/1/lid 0x1a
    put $device/ports/1/gids/0 fe80:0000:0000:0000:0002:c903:0001:0001
    put $device/ports/1/gids/1 fe80:0000:0000:0000:0000:0000:0000:0000
    put $device/ports/1/pkeys/0 0xffff
    put $device/ports/1/pkeys/1 0x0000
    put $device/ports/1/pkeys/10 0x8001
    put $device/ports/2/state "1: DOWN"
    put sys/class/net/ib7/operstate up
    put sys/class/net/ib7/type 32
}

# Runs `muster net`, and sets status, output and stderr.
net() {
    run --separate-stderr timeout 60 muster net "$@"
}

# yields FILTER EXPECTED: the last command has succeeded, and jq makes this of its output.
yields() {
    need jq
    equal "$status" 0
    equal "$(jq -c "$1" <<<"$output" | paste -s -d ' ')" "$2"
}

limits_are() {
    yields '.adapters[] | [.table_bytes, .share_bytes, .rank_bytes, .limited_by]' "$1"
}

with_windows() {
    run --separate-stderr timeout 60 "$MUSTER_BUILD/tests/programs/with_windows" "$@"
}

@test "having no adapter is an ordinary answer, and loads no libibverbs" {
    put proc/meminfo ""
    LD_DEBUG=files net adapters
    equal "$status" 0
    contains "$output" "There is no RDMA adapter."
    lacks "$stderr" "libibverbs"
    net adapters --json
    yields '.adapters[] | select(.name == "lo") | [.kind, .addresses[0]]' '["ip","127.0.0.1"]'
    net limits --json
    yields . '{"adapters":[]}'
    net tables --json
    yields .jobs '[]'
    net tables
    equal "$output" "No job holds windows."
}

@test "adapters shows what sysfs has" {
    record_mlx4
    MUSTER_WINDOWS=8,ib7=2 net adapters --json
    yields '.adapters[0] | [.name, .numa_node, .windows, .windows_in_use, .ports[].state]' \
        '["mlx4_0",1,8,0,"ACTIVE","DOWN"]'
    yields '.adapters[0].ports[0] | [.rate_gbps, .lid, .interface, .gids[].gid, .pkeys[].index]' \
        '[56,26,"ib7","fe80::2:c903:1:1",0,10]'
    yields '.adapters[-1] | [.name, .windows, .ports[0].link_layer]' '["ib7",2,"InfiniBand"]'
    net adapters
    contains "$output" "port 1: ACTIVE, InfiniBand, 56 Gb/s, LID 26, interface ib7"
    contains "$output" "P_Key 10: 0x8001"
    MUSTER_WINDOWS=many net adapters
    failed 125 "MUSTER_WINDOWS: 'many'"
}

@test "adapters survives any content" {
    record_mlx4
    for content in "" -1 nan 1e999 $'\xff\xfe' 99999999999999999999999; do
        find root -type f -exec sh -c 'for f; do echo "$0" >"$f"; done' "$content" {} +
        net adapters --json
        yields '.adapters[0].name' '"mlx4_0"'
        net limits --json --memlock unlimited
        yields '.adapters[0].rank_bytes > 0' true
    done
}

@test "adapters asks other hosts" {
    record_mlx4
    printf '#!/bin/sh\n[ "$1" != down ] || exit 255\nshift\nexec "$@"\n' >rsh
    chmod +x rsh
    printf 'c slots=4\na\n' >hosts
    net adapters --rsh "$PWD/rsh" --hosts 'a:2,b' --hostfile hosts --json
    yields '[.adapters[] | select(.name == "mlx4_0") | .host]' '["a","b","c"]'
    net adapters --rsh "$PWD/rsh" --hosts 'n[1-12]'
    contains "$output" "mlx4_0 on n12: verbs device, NUMA node 1"
    net adapters --rsh "$PWD/rsh" --hosts a,down
    failed 125 down
}

@test "a small table stays a cap, with a warning and the setting" {
    record_mlx4
    net limits --local-ranks 16 --memlock unlimited --json
    limits_are '[30064771072,1879048192,1879048192,"table"]'
    contains "$stderr" "only 32 GiB can be registered on mlx4_0, of 64 GiB"
    net limits --local-ranks 16 --memlock unlimited
    contains "$output" "each can register 1.8 GiB, limited by table"
    contains "$output" "options mlx4_core log_num_mtt=22"
}

@test "limits asks about an adapter that is not there" {
    put sys/module/ib_mthca/parameters/num_mtt 1048576
    put sys/module/ib_mthca/parameters/fmr_reserved_mtts 262144
    put sys/module/ib_mthca/parameters/log_mtts_per_seg 3
    put sys/module/mlx4_core/parameters/log_mtts_per_seg 3
    net limits --adapter mthca0 --ram 32G --local-ranks 4 --memlock unlimited --json
    limits_are '[22548578304,5637144576,5637144576,"table"]'
    equal "$stderr" ""
    net limits --adapter mlx4_0 --ram 64G --local-ranks 16 --memlock unlimited --json
    limits_are '[120259084288,7516192768,4294967296,"memory"]'
    net limits --adapter mlx5_0 --ram 256g --local-ranks 48 --memlock 65k --json
    limits_are '[481036337152,10021590357,65536,"memlock"]'
    contains "$stderr" "ulimit -l unlimited"
    put sys/module/ib_mthca/parameters/fmr_reserved_mtts 2000000
    net limits --adapter mthca0 --memlock unlimited --json
    limits_are '[0,0,0,"table"]'
}

@test "limits heeds the cgroups above it, of either version" {
    record_mlx4
    put proc/self/cgroup 0::/job/step
    put sys/fs/cgroup/job/step/memory.max max
    put sys/fs/cgroup/job/memory.max 1073741824
    put sys/fs/cgroup/job/rdma.max $'mlx4_01 hca_handle=0 hca_object=1\nmlx4_0 hca_handle=max hca_object=100'
    put sys/fs/cgroup/job/rdma.current "mlx4_0 hca_handle=1 hca_object=30"
    net limits --local-ranks 2 --memlock unlimited --json
    yields '.adapters[] | [.rank_bytes, .limited_by, .regions]' '[536870912,"memory",70]'
    put proc/self/cgroup $'4:cpu,memory:/old\n0::/job/step'
    put sys/fs/cgroup/cpu,memory/old/memory.limit_in_bytes 268435456
    net limits --memlock unlimited --json
    yields '.adapters[].rank_bytes' 268435456
    net limits --memlock unlimited --ram 1G --json
    yields '.adapters[].rank_bytes' 1073741824
}

@test "CAP_IPC_LOCK in a user namespace lifts nothing" {
    unshare -Ur true || lacking "needs user namespaces"
    run --separate-stderr prlimit --memlock=65536 unshare -Ur muster net limits --adapter x --json
    yields '.adapters[] | [.rank_bytes, .limited_by]' '[65536,"memlock"]'
}

@test "help, and bad usage" {
    for command in "" adapters limits tables; do
        net ${command:+"$command"} --help
        contains "$output" "usage: muster net $command"
        net ${command:+"$command"} stray
        failed 125 "'stray'"
    done
    net
    failed 125 "needs a command"
    for option in --ram=0 --ram=big --local-ranks=0 --memlock=-1 --adapter=; do
        net limits "$option"
        failed 125 "${option%=*}: "
    done
    net limits --probe --memlock 1M
    failed 125 "--probe measures this machine"
    net limits --probe --adapter absent0
    failed 125 "libibverbs"
}

@test "a token goes round ip windows" {
    for size in 1 5; do
        with_windows ip,devname=lo,instances=2 "$size" "$MUSTER_BUILD/examples/ring_ip"
        equal "$status $output" "0 the token went round $size ranks on lo"
    done
    equal "$(stat -c %a table.json)" 600
}

@test "the ring turns away a caller without the key" {
    need jq
    with_windows ip,devname=lo 1 bash -c \
        'echo 0123456789abcdef >"/dev/tcp/127.0.0.1/$(jq .tables[0].rows[0].port table.json)"
         exec "$0"' "$MUSTER_BUILD/examples/ring_ip"
    equal "$status" 0
    contains "$stderr" "turned away"
}

@test "us windows come from the recorded port" {
    record_mlx4
    with_windows us 1 cat table.json
    yields '.tables[].rows[] | [.adapter, .port, .lid, .gid, .pkey]' \
        '["mlx4_0",1,26,"fe80::2:c903:1:1",65535]'
}
