#!/usr/bin/env bats
# `muster doctor` on hosts with planted faults.
# testbed: 9 with-sshd
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # hosts expand their own variables; helpers set others

load helpers
load doctor
export MUSTER_RSH=$BATS_FILE_TMPDIR/rsh

# A remote shell that first runs what has been planted for the host.
setup_file() {
    cat >"$MUSTER_RSH" <<'RSH'
#!/bin/sh
host=$1
shift
exec "$TESTBED_RSH" "$host" "$(cat "$BATS_TEST_TMPDIR/planted-$host" 2>/dev/null)
exec \$BEHIND $*"
RSH
    chmod +x "$MUSTER_RSH"
}

teardown() {
    [[ ! -e undo ]] || bash undo
    end_marked_processes
}

# plant 'HOST...' CODE: for their logins.
plant() {
    local host
    for host in $1; do
        echo "$2" >"planted-$host"
    done
}

# change HOST CODE UNDO: until the test ends.
change() {
    on "$1" "$2"
    printf '%q %q %q\n' "$TESTBED_RSH" "$1" "$3" >>undo
}

# filter HOST HOOK RULE
filter() {
    need nft nftables
    change "$1" "nft 'add table ip $2; add chain ip $2 c { type filter hook $2 priority 0; }; add rule ip $2 c $3'" \
        "nft delete table ip $2"
}

@test "healthy hosts are clean, through ssh and from a host file, and nothing is left" {
    mpi_program openmpi4 world
    printf 'n1 slots=2\r\nn2\r\nroot@n3\r\n' >hosts
    MUSTER_RSH='' doctor --hostfile hosts ./world
    is_clean 3
    contains "$output" "note on n[1-3] (wire-up): ./world uses Open MPI"
    contains "$output" "addresses, connections, adapters, clocks"
    no_host_has_leftovers
}

@test "what ssh refuses is grouped across hosts, with the command that cures it" {
    doctor --rsh 'ssh -o UserKnownHostsFile=/dev/null' --hosts 'n[1-3]'
    finds "problem on n[2-3] (reach)" "Host key verification failed" "'ssh HOST true'"
    doctor --rsh 'ssh -o PubkeyAuthentication=no' --hosts guest@n2
    finds "problem on n2 (reach)" "guest@n2: Permission denied" "'ssh-copy-id guest@n2'"
    doctor --rsh 'ssh -p 23' --hosts 'n[2-3]'
    finds "problem on n[2-3] (reach)" "connect to host HOST port 23" "start sshd"
}

@test "hosts that are absent, hang, lack Muster or have another version hide nothing of the rest" {
    plant n2 'exec sleep 100'
    plant n3 'echo @muster-agent 0.0.1; exit'
    plant n4 "echo @muster-agent $(muster --version | awk 'NR == 1 { print $2 }'); exec sleep 100"
    change n5 "mount -t tmpfs tmpfs $MUSTER_BUILD" "umount $MUSTER_BUILD"
    change n6 "mount -t tmpfs tmpfs $PWD" "umount $PWD"
    plant n7 'echo Welcome'
    SECONDS=0
    doctor --timeout 6 --hosts 'n[1-7],n[20-21]' true
    ((SECONDS < 10))
    finds "problem on n2 (reach)" "no agent answered within 3 s" "$MUSTER_RSH n2 true"
    finds "problem on n3 (version)" "it has Muster 0.0.1" "install this version"
    finds "problem on n4 (reach)" "has not answered" --timeout
    finds "problem on n5 (version)" "cannot run Muster" "as $MUSTER_BUILD/muster"
    finds "problem on n[20-21] (reach)" "HOST: no such host" "rsh HOST true"
    contains "$output" "3 of 9 hosts examined: 5 problems"
    doctor -D "$PWD/$(mkdir sub && echo sub)" --hosts n1,n6 ./program
    finds "problem on n6 (directory)" "cannot enter the directory $PWD/sub" "-D"
    finds "problem on n1 (program)" "./program" --stage
    totals 1 "2 problems, no warning"
    eventually no_host_has_leftovers
}

@test "a program or library that is missing or different on some hosts" {
    build_app -Wl,-soname,libmpi.so.99
    mv lib/libneeded.so lib/libmpi.so.99.1
    mkdir other empty
    cp lib/libmpi.so.99.1 other/libmpi.so.99.2
    ln -s libmpi.so.99.1 lib/libmpi.so.99
    ln -s libmpi.so.99.2 other/libmpi.so.99
    change n1 "mount --bind /bin/true $PWD/app" "umount $PWD/app"
    change n2 "mount --bind $PWD/other $PWD/lib" "umount $PWD/lib"
    change n3 "mount --bind $PWD/empty $PWD/lib" "umount $PWD/lib"
    LD_LIBRARY_PATH=$PWD/lib doctor --hosts 'n[1-5]' ./app
    finds "warning on n1 (program)" "not the same file as on n2" --stage
    finds "problem on n2 (libraries)" "is libmpi.so.99.2, but on n4 it is libmpi.so.99.1" "same release"
    finds "problem on n3 (libraries)" "libmpi.so.99: cannot open" LD_LIBRARY_PATH
    totals 1 "2 problems, 1 warning"
}

@test "low limits" {
    plant 'n2 n3' 'ulimit -n 60'
    plant n4 'ulimit -S -f 100'
    plant n5 'ulimit -t 600; ulimit -s 4096'
    plant n6 'BEHIND="unshare --map-user=4242 prlimit --nproc=300"'
    ulimit -S -s 8192
    doctor --hosts 'n[1-6]'
    finds "problem on n[2-3] (limits)" "60 open files" "* - nofile 65536"
    finds "problem on n4 (limits)" "50 KiB in a file" "ulimit -S -f hard"
    finds "warning on n5 (limits)" "600 seconds" "LimitCPU=infinity"
    finds "warning on n5 (limits)" "4096 KiB of stack" "* - stack unlimited"
    finds "on n6 (limits)" "300 processes" "* - nproc unlimited"
    [[ ${MUSTER_TEST_SANITIZED:-} ]] && return # it reserves terabytes
    plant n2 'ulimit -v 1000000'
    doctor --hosts n2
    finds "warning on n2 (limits)" "address space" "LimitAS=infinity"
    totals 0 "no problem, 1 warning"
}

@test "a /dev/shm that is small, full or read-only" {
    change n2 "mount -t tmpfs -o size=12m tmpfs /dev/shm" "umount /dev/shm"
    change n3 "mount -t tmpfs -o size=20m tmpfs /dev/shm; fallocate -l 19M /dev/shm/old" "umount /dev/shm"
    change n4 "mount -t tmpfs -o ro tmpfs /dev/shm" "umount /dev/shm"
    change n5 "mount -t tmpfs -o nr_inodes=1 tmpfs /dev/shm" "umount /dev/shm"
    doctor --hosts 'n[1-5]'
    finds "warning on n2 (shm)" "free" "remount,size="
    finds "problem on n3 (shm)" "under 8 MiB free" "remove old files"
    finds "problem on n4 (shm)" "Read-only" "mount -t tmpfs"
    finds "problem on n5 (shm)" "No space left" "remove old files"
    totals 1 "3 problems, 1 warning"
}

@test "a loopback that is down or filtered" {
    change n2 "ip link set lo down" "ip link set lo up"
    filter n3 input 'iifname lo drop'
    doctor --hosts 'n[1-3]'
    finds "problem on n[2-3] (loopback)" "cannot connect to 127.0.0.1" "ip link set lo up"
    totals 1 "1 problem, no warning"
}

@test "duplicate addresses are a problem only where a host has no other" {
    for host in n2 n3; do
        change $host "ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0" \
            "ip link delete docker0"
    done
    doctor --hosts 'n[1-3]'
    finds "warning on n[2-3] (addresses)" "docker0 has the address 172.17.0.1" "around docker0"
    totals 0 "no problem, 1 warning"
    change n3 "ip address flush eth0" "ip address add 10.77.0.3/24 dev eth0"
    change n4 "ip address flush eth0" "ip address add 10.77.0.4/24 dev eth0"
    doctor --hosts 'n[1-4]'
    finds "problem on n3 (addresses)" 172.17.0.1 "of its own"
    finds "problem on n4 (addresses)" "no interface" "ip address"
    totals 1 "2 problems, 1 warning"
}

@test "a firewall is blamed on its host, and a broken path on its pair" {
    filter n2 input 'iifname eth0 tcp flags == syn drop'
    filter n3 output 'oifname eth0 tcp flags == syn reject with tcp reset'
    filter n4 output 'ip daddr 10.77.0.5 tcp flags == syn reject with tcp reset'
    change n1 "ip address add 10.78.0.1/24 dev eth0" "ip address delete 10.78.0.1/24 dev eth0"
    change n5 "ip address add 10.78.0.5/24 dev eth0" "ip address delete 10.78.0.5/24 dev eth0"
    filter n5 input 'ip daddr 10.78.0.5 tcp flags == syn reject with tcp reset'
    doctor --timeout 12 --hosts 'n[1-5]'
    finds "problem on n2 (connections)" "takes no connection from other hosts" firewall-cmd
    finds "problem on n3 (connections)" "cannot connect to other hosts" firewall-cmd
    finds "problem on n4 (connections)" "cannot connect to n5" firewall-cmd
    finds "warning on n1 (connections)" "reaches n5, but not at 10.78.0.5" UCX_NET_DEVICES
    totals 1 "3 problems, 1 warning"
}

@test "a host gets six calls however many there are, and its port tells a stranger nothing" {
    filter n2 input 'iifname eth0 tcp flags == syn counter'
    doctor --hosts "$TESTBED_HOSTS"
    is_clean 9
    contains "$(on n2 nft list table ip input)" "packets 6 "
    plant n3 "until [ -e $PWD/go ]; do sleep 0.05; done"
    muster doctor --hosts n2,n3 >out 2>err 3>&- &
    launcher=$!
    eventually find_port
    equal "$(exec 4<>"/dev/tcp/n2/$port" && printf %032d 0 >&4 && cat <&4)" ""
    touch go
    await_launcher
    equal "$status" 0
    run ! find_port
}

@test "SIGKILL leaves no process or port on any host" {
    plant n3 'exec sleep 100'
    muster doctor --hosts 'n[1-3]' >out 2>err 3>&- &
    launcher=$!
    eventually find_port
    kill -KILL "$launcher"
    PATIENCE=10 eventually no_host_has_leftovers
}

find_port() {
    port=$(on n2 ss -Hltnp | awk '/muster/ && !/127.0.0.1/ { sub(/.*:/, "", $4); print $4 }')
    [[ $port ]]
}

@test "adapters that are down or cannot register enough" {
    record_mlx4
    unset MUSTER_SYSROOT
    for kind in down unmanaged small; do cp -r root $kind; done
    echo "1: DOWN" >down/sys/class/infiniband/mlx4_0/ports/1/state
    echo "2: INIT" >unmanaged/sys/class/infiniband/mlx4_0/ports/1/state
    echo 24 >root/sys/module/mlx4_core/parameters/log_num_mtt
    plant n2 "export MUSTER_SYSROOT=$PWD/down"
    plant n3 "export MUSTER_SYSROOT=$PWD/unmanaged"
    plant n4 "export MUSTER_SYSROOT=$PWD/small"
    plant n5 "export MUSTER_SYSROOT=$PWD/root; ulimit -l 64; BEHIND='unshare --map-user=4242'"
    doctor --hosts 'n[2-5]'
    finds "problem on n[2-3] (adapters)" "no active RDMA adapter, while n4 has one" UCX_TLS
    finds "warning on n2 (adapters)" "mlx4_0 has no active port" cable
    finds "warning on n3 (adapters)" "subnet manager" opensm
    finds "warning on n[4-5] (adapters)" "mlx4_0 cannot be used" ib_uverbs
    finds "warning on n4 (registration)" "can register only 28 GiB" "log_num_mtt="
    finds "problem on n5 (registration)" "only 64 KiB on mlx4_0" "memlock unlimited"
    doctor --hosts n1,n2
    totals 0 "no problem, 1 warning"
}

@test "clocks that differ, but not a slow link" {
    build_once skew.so gcc -shared -fPIC "$MUSTER_SOURCE/tests/programs/skew.c"
    skewed="export ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/skew.so SKEW"
    plant 'n2 n3' "$skewed=600"
    plant n4 "$skewed=-7"
    printf '#!/bin/sh\n"$@" | { read -r greeting; echo "$greeting"; sleep 2.5; exec cat; }\n' >slow
    plant n5 "BEHIND='sh $PWD/slow'"
    doctor --hosts 'n[1-5]'
    finds "problem on n[2-3] (clocks)" "about 10 min ahead" set-ntp
    finds "warning on n4 (clocks)" "about 7 s behind" set-ntp
    totals 1 "1 problem, 1 warning"
}
