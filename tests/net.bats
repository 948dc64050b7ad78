#!/usr/bin/env bats
# `muster net`, on recorded hardware.
# shellcheck disable=SC2016,SC2154 # scripts expand their own variables; bats sets others

load helpers

# Runs `muster net`, and sets status, output and stderr.
net() {
    run --separate-stderr timeout 60 muster net "$@"
}

limits_are() {
    yields '.adapters[] | [.table_bytes, .share_bytes, .rank_bytes, .limited_by]' "$1"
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
