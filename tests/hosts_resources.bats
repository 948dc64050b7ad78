#!/usr/bin/env bats
# Nodes that differ, MIC cards, and windows across hosts.
# testbed: 4
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

# n2 has two cards, of which the first is played by n3. n4 has a topology of its own.
use_unlike_hosts() {
    cat >rsh <<SCRIPT
#!/bin/sh
host=\$1
shift
case \$host in
n2) set -- HWLOC_XMLFILE=$MUSTER_SOURCE/tests/topologies/cards.xml "\$@" ;;
n2-mic0 | phi) host=n3; set -- HWLOC_XMLFILE=$MUSTER_SOURCE/tests/topologies/card.xml "\$@" ;;
n4) set -- HWLOC_SYNTHETIC=pu:3 "\$@" ;;
esac
exec $TESTBED_RSH \$host env "\$@"
SCRIPT
    chmod +x rsh
    export MUSTER_RSH=$PWD/rsh
}

@test "a plan asks real hosts, and is what a run does" {
    use_unlike_hosts
    run --separate-stderr timeout 60 muster plan --hosts n2,n4 -c 2 --json
    yields '[.ranks[] | .node + ":" + .cpus]' '["n2:0-1","n2:2-3","n2:4-5","n2:6-7","n4:0-1"]'
    echo "$output" >saved
    for way in '--hosts n2,n4 -c 2' '--plan saved'; do
        # shellcheck disable=SC2086 # several words
        launch $way sh -c 'echo $(hostname) $OMP_PLACES'
        printed "n2 {0},{1}|n2 {2},{3}|n2 {4},{5}|n2 {6},{7}|n4 {0},{1}"
    done
    run --separate-stderr timeout 60 muster plan --hosts n2,gone
    failed 125 "cannot reach gone"
    no_host_has_leftovers
}

@test "a request that one node cannot meet starts nowhere" {
    use_unlike_hosts
    launch --hosts n2,n4 --ntasks-per-node 2 -c 2 touch started
    failed 125 "too few cores: 2 ranks ask for 4 in all, but the job may use 3"
    contains "$stderr" "(on n4)"
    [[ ! -e started ]]
}

@test "one job spans a host and its card, each with its count, program and variables" {
    use_unlike_hosts
    printf '#!/bin/sh\necho host $MUSTER_RANK $MODE $OFFLOAD_DEVICES\n' >program
    printf '#!/bin/sh\necho card $MUSTER_RANK $MODE ${LD_LIBRARY_PATH%%%%:*}\n' >program.mic
    chmod +x program*
    MODE=wide MIC_MODE=many MIC_LD_LIBRARY_PATH=/card launch --hosts n2,n2-mic0 --ntasks-per-node 1 \
        --ntasks-per-mic 2 --mic-postfix .mic --gres mic:1 ./program
    printed "card 1 many /card|card 2 many /card|host 0 wide 1"
    launch --hosts n2,n2-mic0 -N 2 --gres mic:2 true
    failed 125 "mic0 is in other use"
    mpi_program openmpi4 world
    launch --hosts n2,n2-mic0 --ntasks-per-node 1 --ntasks-per-mic 2 ./world 3
    printed "world of 3"
}

@test "a card is known by its topology, and its system keeps the core of CPU 0" {
    use_unlike_hosts
    launch --hosts phi --cpu-bind verbose true
    equal "$status $(grep -o 'CPUs [^;]*' <<<"$stderr" | sort -V | xargs)" "0 CPUs 1-4 CPUs 5-8 CPUs 9-12 CPUs 13-16"
}

@test "separate launches never use a card for offload and natively at once" {
    use_unlike_hosts
    launch_in_background --hosts n2-mic0 -n 1 sh -c 'echo; sleep 100'
    eventually has_lines 1 out
    launch --hosts n2 -n 1 --gres mic:1 printenv OFFLOAD_DEVICES
    printed 1
    kill "$launcher"
    await_launcher
    launch_in_background --hosts n2 -n 1 --gres mic:2 sh -c 'echo; sleep 100'
    eventually has_lines 1 out
    launch --hosts n2-mic0 -n 1 touch started
    failed 125 "no rank can run on mic0, since another launch offloads to it (on n2)"
    [[ ! -e started ]]
    kill "$launcher"
    eventually no_host_has_leftovers
}

@test "the report covers every node, and a token goes round all of them" {
    launch --rsh "$TESTBED_RSH" --hosts 'n[1-4]' -n 7 -m cyclic --network ip --report report "$MUSTER_BUILD/examples/ring_ip"
    contains "$status $output" "0 the token went round 7 ranks"
    run cat report
    yields '[.nodes[] | .node, .ranks], (.ranks | length)' '["n1",2,"n2",2,"n3",2,"n4",1] 7'
}

@test "loopback windows are refused across nodes" {
    launch --rsh "$TESTBED_RSH" --hosts n1,n2 -N 2 --network ip,devname=lo true
    failed 125 "only the loopback interface"
}

@test "jobs that need the same windows, in opposite orders, never wait for ever" {
    export MUSTER_RSH=$TESTBED_RSH MUSTER_WINDOWS=1
    for hosts in n2,n3,n4 n4,n3,n2 n3,n2 n4,n2; do
        (
            for _ in {1..8}; do
                timeout -k 1 100 muster run --hosts "$hosts" --ntasks-per-node 1 --network ip \
                    sh -c 'flock -n "lock-$(hostname)" sleep 0.02' 2>>err && echo >>finished
            done
        ) 3>&- &
        workers+=($!)
    done
    wait "${workers[@]}"
    equal "$(wc -l <finished)" 32
    contains "$(<err)" "waiting: "
    no_host_has_leftovers
}
