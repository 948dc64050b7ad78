#!/usr/bin/env bats
# Inside allocations of PBS, LSF and Grid Engine. Their launchers are stand-ins, which take the
# documented arguments and give each task a node's variables.
# testbed: 4
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

# stand_in NAME CODE: the code leaves $host set, and the command in the arguments.
stand_in() {
    mkdir -p bin
    printf '#!/bin/sh\n%s\nexec %s $host TMPDIR=/tmp/$host CUDA_VISIBLE_DEVICES=${host#n} "$@"\n' \
        "$2" "$TESTBED_RSH" >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

takes_the_allocation() {
    TMPDIR=/tmp CUDA_VISIBLE_DEVICES=9 launch sh -c 'echo $MUSTER_RANK $(hostname) $TMPDIR $CUDA_VISIBLE_DEVICES'
    printed "0 n2 /tmp/n2 2|1 n2 /tmp/n2 2|2 n3 /tmp/n3 3"
    launch -n 4 true
    failed 125 "4 ranks were asked for, but the $1 allocation has room for 3"
    no_host_has_leftovers
}

@test "PBS, whose tasks have no way back on stdout" {
    printf 'n2\nn2\nn3\n' >nodes
    mkdir home
    export PBS_NODEFILE=$PWD/nodes PBS_JOBID=1 HOME=$PWD/home
    stand_in pbsdsh '[ "$1 $3" = "-n --" ] || exit; host=$(sed -n $(($2 + 1))p $PBS_NODEFILE); shift 3
        exec </dev/null >/dev/null'
    takes_the_allocation PBS
    equal "$(ls -A home)" ""
}

@test "LSF" {
    export LSB_MCPU_HOSTS='n2 2 n3 1 '
    stand_in blaunch 'host=$1; shift'
    takes_the_allocation LSF
}

@test "Grid Engine" {
    printf 'n2 2 all.q@n2 UNDEFINED\nn3 1 all.q@n3 UNDEFINED\n' >nodes
    export PE_HOSTFILE=$PWD/nodes
    stand_in qrsh '[ "$1 $2" = "-inherit -V" ] || exit; host=$3; shift 3'
    takes_the_allocation "Grid Engine"
}

@test "a pool gives up an allocation's nodes when its node file goes" {
    printf 'n2\nn3\n' >nodes
    export PBS_NODEFILE=$PWD/nodes PBS_JOBID=1
    muster pool start --rsh "$TESTBED_RSH" 3>&-
    muster batch -o out --wrap 'hostname; sleep 1000'
    eventually test -s out
    rm nodes
    eventually test ! -e "$MUSTER_POOL/address"
    eventually no_host_has_leftovers
}

@test "a site's launcher that fails is quoted" {
    export LSB_MCPU_HOSTS='n2 2 n3 1'
    stand_in blaunch 'host=$1; shift; [ $host = n2 ] || { echo refused by the site >&2; exit 1; }'
    launch true
    failed 125 "cannot reach n3: refused by the site"
    no_host_has_leftovers
}

@test "a caller without the key is turned away" {
    mkfifo hold
    muster agent --listen --name here <>hold >out 2>err 3>&- &
    eventually has_lines 1 out
    read -r _ _ _ port key <out
    call() {
        exec 5<>"/dev/tcp/127.0.0.1/$port"
        python3 -c 'import hashlib, sys
proof = hashlib.blake2b(bytes(65), digest_size=32, key=sys.argv[1].encode())
sys.stdout.buffer.write(bytes(32) + proof.digest())' "$1" >&5
        grep -aom 1 @muster-agent <&5
        exec 5>&-
    }
    equal "$(call "${key//?/0}")" ""
    contains "$(call "$key")" "@muster-agent"
    eventually has_ended $!
}

@test "--rsh replaces the site's launcher" {
    export LSB_MCPU_HOSTS='n2 1 n3 1'
    stand_in blaunch 'exit 1'
    launch --rsh "$TESTBED_RSH" hostname
    printed "n2|n3"
}
