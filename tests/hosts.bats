#!/usr/bin/env bats
# Plain programs across hosts.
# testbed: 40
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
export MUSTER_RSH=${TESTBED_RSH:-} MUSTER_FANOUT=4

# Compares the host of each rank, in order.
places() {
    local expected=$1
    shift
    launch -l "$@" hostname
    equal "$status $(sort -n <<<"$output" | awk '{ print $2 }' | paste -s -d ' ')" "0 $expected"
}

# Writes a remote shell that runs these lines first.
custom_rsh() {
    printf '#!/bin/sh\n%s\nexec %s "$@"\n' "$1" "$TESTBED_RSH" >rsh
    chmod +x rsh
    export MUSTER_RSH=./rsh
}

@test "a tree reaches every host, and leaves nothing" {
    places "${TESTBED_HOSTS//,/ }" --hosts 'n[1-40]' -N 40
    places "$(seq -s ' ' -f 'n%g' 2 40)" --hosts 'n[2-40]' -N 39
    launch --hosts 'n[3-5],n1' -N 4 printenv MUSTER_NODELIST
    equal "$(sort -u <<<"$output")" "n[3-5,1]"
    no_host_has_leftovers
}

@test "counts and distributions" {
    places "n1 n1 n2 n3" --hosts 'n[1-3]' -n 4
    places "n2 n3 n4 n2 n3" --hosts 'n[2-4]' -n 5 -m cyclic
    places "n1 n1 n2 n2 n3 n3 n1 n1" --hosts 'n[1-3]' -n 8 -m plane=2
    places "n1 n1 n2 n2 n3" --hosts 'n[1-9]' -n 5 --ntasks-per-node 2
    places "n3 n1 n3 n2" --hosts n3,n1,n3,n2 -m arbitrary
    places "n3 n2 n2 n2" --hosts n3:1,n2:3
    equal "$(muster run --hosts n2 hostname | wc -l)" "$(lscpu -p=socket,core | grep -v '#' | sort -u | wc -l)"
}

@test "host files, as saved on Windows too, and rank files" {
    printf '\xef\xbb\xbf# mine\r\nn3 slots=2\r\n\r\n n2:1 # one\r\n' >hosts
    places "n3 n3 n2" --hostfile hosts
    printf 'rank 1=n2 slot=0\nrank 0=n3 slot=0\n' >ranks
    places "n3 n2" --hostfile ranks
    printf 'n1\nn2 slots=many\n' >hosts
    launch --hostfile hosts true
    failed 125 "hosts:2: 'many' is not a whole number"
}

@test "ranks get the caller's variables, directory, umask and limits, as text" {
    mkdir "\$(touch bad) 'a'"
    cd "\$(touch bad) 'a'"
    output=$(umask 027; ulimit -S -s 4096 -c 8 -l 32
        ODD=$'`x`\n\xff' muster run --hosts n2 -n 1 bash -c 'printf "%s|" "$(pwd)" "$ODD" "$1" $(umask; ulimit -s; ulimit -c; ulimit -l)' - '; $y')
    equal "$output" "$PWD|"$'`x`\n\xff|; $y|0027|4096|8|'"$(ulimit -H -l)|"
    for name in 'n2;true' '-oProxyCommand=true' '$(true)@n2'; do
        launch --hosts="$name" true
        failed 125 "--hosts: '"
    done
}

@test "an agent under an odd path is found, through noisy login scripts" {
    mkdir "it's here!"
    cp "$MUSTER_BUILD/muster" "it's here!/"
    custom_rsh 'head -c 100000 /dev/urandom; printf "Welcome"; echo warning >&2'
    PATH="$PWD/it's here!:$PATH" places "n2 n3" --hosts n2,n3 -N 2
    equal "$stderr" ""
}

@test "it works where only the first host can log in to the others" {
    custom_rsh 'case $(hostname):$1 in n2:* | n1:n2) ;; *) echo denied >&2; exit 255 ;; esac'
    places "$(seq -s ' ' -f 'n%g' 2 40)" --hosts 'n[2-40]' -N 39
}

@test "it works where only the launcher's host can" {
    custom_rsh '[ $(hostname) = n1 ] || { echo denied >&2; exit 255; }'
    places "$(seq -s ' ' -f 'n%g' 2 40)" --hosts 'n[2-40]' -N 39
}

@test "a missing program or directory is reported with the hosts' names" {
    on n3 'mkdir /dev/shm/only; cp /bin/true /dev/shm/only/'
    launch --hosts 'n[2-6]' -N 5 /dev/shm/only/true
    failed 127 "cannot run /dev/shm/only/true: No such file or directory (on n[2,4-6])"
    launch --hosts 'n[2-6]' -N 5 -D /dev/shm/only true
    on n3 'rm -r /dev/shm/only'
    failed 125 "cannot enter the directory /dev/shm/only: No such file or directory (on n[2,4-6])"
}

@test "stdin reaches remote ranks, and a file is wound back" {
    head -c 10000000 /dev/urandom >data
    launch --hosts n2 -n 1 cksum <data
    printed "$(cksum <data)"
    launch --hosts 'n[2-21]' -N 20 --stdin all cksum < <(cat data)
    equal "$(uniq -c <<<"$output" | tr -s ' ')" " 20 $(cksum <data)"
    equal "$(seq 3 >lines; while read -r line; do muster run --hosts n2 -n 1 echo "$line"; done <lines | paste -s)" $'1\t2\t3'
}

@test "long lines from a whole tree stay whole, for a slow reader" {
    muster run --hosts 'n[1-20]' -N 20 -l awk 'BEGIN { s = ENVIRON["MUSTER_RANK"] " "; while (length(s) < 1000000) s = s s
        for (i = 0; i < 3; i++) print s }' | { sleep 1; cat; } >out
    equal "$(awk '{ for (i = 2; i <= NF; i += 997) if ($i ":" != $1) exit; good++ } END { print good }' out)" 60
}

@test "a failure on one host ends the ranks on all" {
    launch --hosts 'n[1-20]' -N 20 sh -c '[ $MUSTER_RANK = 19 ] && exit 7; sleep 100'
    failed 7 "rank 19 on n20 exited with status 7"
    no_host_has_leftovers
}

@test "--stage brings the program and files to hosts that lack them" {
    mkdir -p /dev/shm/private/data
    cd /dev/shm/private
    printf '#!/bin/sh\ncksum <data/input\n[ -z "$1" ] || echo made >result\n' >program
    chmod +x program
    head -c 5000000 /dev/urandom >data/input
    expected=$(cksum <data/input)
    launch --hosts 'n[1-20]' -N 20 --stage=data/input ./program
    equal "$status $(uniq -c <<<"$output" | tr -s ' ')" "0  20 $expected"
    launch --hosts n2 -n 1 --stage=data/input ./program write
    rm -r /dev/shm/private
    contains "$stderr" "files that ranks made on n2 are kept in /tmp/muster-work-"
    equal "$(ls "${stderr##* }")" result
    rm -r "${stderr##* }"
    no_host_has_leftovers
}

@test "--stage brings Muster itself to hosts that lack it" {
    cp "$MUSTER_BUILD/muster" /dev/shm/
    PATH=/dev/shm:$PATH launch --hosts n2 -n 1 true
    failed 125 "cannot reach n2"
    PATH=/dev/shm:$PATH launch --hosts 'n[2-4]' -N 3 --stage sh -c 'dirname "$(readlink /proc/$PPID/exe)"'
    rm /dev/shm/muster
    equal "$status ${#lines[@]}" "0 3"
    for copy in "${lines[@]}"; do
        [[ $copy == /tmp/muster-agent-* && ! -e $copy ]]
    done
}

@test "the plugins are chosen once, from what every host has" {
    on n3 'mkdir -p /dev/shm/sys/class/infiniband/hfi1_0'
    custom_rsh 'host=$1; shift; set -- $host MUSTER_SYSROOT=/dev/shm "$@"'
    launch --hosts 'n[2-4]' -N 3 printenv OMPI_MCA_mtl
    on n3 'rm -r /dev/shm/sys'
    equal "$(sort -u <<<"$output" | wc -l)" 1
    contains "$output" psm
    lacks "$output" psm2
}
