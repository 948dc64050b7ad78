#!/usr/bin/env bats
# Placement on one node, and `muster plan`.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

# From here on this machine seems to be one of tests/topologies, or a synthetic one.
pretend() {
    if [[ $1 == *:* ]]; then
        export HWLOC_SYNTHETIC=$1
    else
        export HWLOC_XMLFILE=$MUSTER_SOURCE/tests/topologies/$1.xml
    fi
}

# The last plan gives its ranks these.
seats() {
    yields "[.ranks[].$1 | tostring] | join(\" \")" "\"$2\""
}

mask_of() {
    grep Cpus_allowed_list "/proc/$1/status" | cut -f 2
}

# Sets $first and $second, and confines the test to them.
take_two_cores() {
    need hwloc-calc hwloc-nox
    IFS=, read -r first second _ < <(hwloc-calc --restrict "$(hwloc-bind --get)" --no-smt --po -I pu all)
    [[ $second ]] || lacking "needs two cores"
    taskset -cp "$first,$second" "$BASHPID"
}

@test "ranks get -c, or else OMP_NUM_THREADS, or else an even share" {
    plan 'pack:2 numa:1 core:4 pu:1' -n 4 --json
    seats cpus "0-1 2-3 4-5 6-7"
    seats mems "0 0 1 1"
    OMP_NUM_THREADS=3 plan 'pack:2 numa:1 core:4 pu:1' -n 2 --json
    seats cpus "0-2 4-6"
    OMP_NUM_THREADS=3 plan 'pack:2 numa:1 core:4 pu:1' -n 2 -c 1 -m '*:block' --json
    seats cpus "0 4"
    plan 'pack:2 numa:1 core:4 pu:1' --json -c 4 : -n 2 -c 2
    seats cpus "0-3 4-5 6-7"
    plan 'pack:2 numa:1 core:4 pu:1' -n 4 -c 1 -m block:cyclic --json
    seats mems "0 1 0 1"
    plan 'pack:2 numa:1 core:4 pu:1' --hosts a,b -c 4 --json
    seats node "a a b b"
}

@test "an impossible request names the resource, with the numbers" {
    plan 'pack:2 core:4 pu:1' -n 4 -c 4
    failed 125 "too few cores: 4 ranks ask for 16 in all, but the job may use 8"
    plan 'pack:2 core:4 pu:1' -n 4 -c 4 --overcommit
    equal "$status" 0
    plan gpus -n 5 --gpus-per-task 1
    failed 125 "not enough GPUs: the job needs 5"
    plan 'numa:1(memory=2147483648) core:4 pu:1' -n 3 --mem-per-cpu 1G
    failed 125 "too little memory: the job asks for 3 GiB, but the node has 2 GiB"
    launch --cpu-bind=sideways touch started
    failed 125 "muster: --cpu-bind: 'sideways'"
    launch --gres gpu:999 touch started
    failed 125 "not enough GPUs"
    [[ ! -e started ]]
}

@test "nodes of a plan may differ, and alike ones are drawn once" {
    plan 'n[1-3]=pack:1 core:2 pu:1' --topology 'big=pack:2 core:2 pu:1' --json
    seats node "n1 n1 n2 n2 n3 n3 big big big big"
    plan 'n[1-3]=pack:1 core:2 pu:1' --topology 'big=pack:2 core:2 pu:1' --svg picture.svg
    equal "$(grep -c ' ranks on ' <<<"$output")" 2
    contains "$output" "n1 (and likewise n[2-3])"
    contains "$(<picture.svg)" "</svg>"
    plan a=pu:1 --topology a=pu:2
    failed 125 "two topologies"
}

@test "an option is honoured or refused, never dropped" {
    plan gpus --gpus-per-task 2 a : --gpus-per-task 1 b
    failed 125 "--gpus-per-task: it is for the whole job"
    plan card --gres mic:1
    failed 125 "not enough MIC cards"
    plan card --ntasks-per-mic 3 --cpu-bind rank --json
    seats cpus "1 2 3"
    plan 'pack:2 numa:1 core:2 pu:1' -n 3 --cpu-bind rank_ldom --json
    seats cpus "0-1 2-3 0-1"
    plan gpus -n 2 --network us,devname=mlx5_3 --json
    seats 'adapters[]' "mlx5_3 mlx5_3"
    contains "$stderr" "give --network to 'muster run' too"
    echo "$output" >saved
    launch --plan saved --gres gpu:1 true
    failed 125 "so --gres=gpu:1 may not"
}

@test "a plan of a million ranks is whole" {
    muster plan --topology 'pack:2 core:32 pu:2' -n 1000000 --ntasks-per-node 64 --json >saved
    equal "$(grep -c '"rank":' saved)" 1000000
    contains "$(tail -n 2 saved)" '"rank": 999999, "node": "node15625", "cpus": "126-127"'
}

@test "OpenMP is told of -c, unless the user has spoken" {
    pretend 'pack:1 core:4 pu:1'
    launch -n 2 -c 2 sh -c 'echo $OMP_NUM_THREADS $OMP_PLACES'
    printed "2 {0},{1}|2 {2},{3}"
    OMP_NUM_THREADS=1 launch -c 2 sh -c 'echo $OMP_NUM_THREADS $OMP_PLACES.'
    printed "1 ."
    OMP_NUM_THREADS=4 launch -n 2 true
    contains "$status $stderr" "0 muster: oversubscribed: the ranks' 8 threads share 4 cores"
}

@test "ranks see their own GPUs, or all with their own first, within the caller's" {
    pretend gpus
    launch -n 4 --gpus-per-task 1 printenv CUDA_VISIBLE_DEVICES
    printed "0|1|2|3"
    launch -n 2 --gres gpu:2 --gpu-visibility all printenv CUDA_VISIBLE_DEVICES
    printed "0,2|2,0"
    CUDA_VISIBLE_DEVICES=3,1 launch -n 2 --gpus-per-task 1 printenv CUDA_VISIBLE_DEVICES
    printed "1|3"
    CUDA_VISIBLE_DEVICES=3 launch -n 2 --gpus-per-task 1 true
    failed 125 "not enough GPUs"
}

@test "a second launch takes other GPUs" {
    pretend gpus
    launch_in_background --gres gpu:2 sh -c 'echo $CUDA_VISIBLE_DEVICES; sleep 100'
    eventually has_lines 1 out
    launch --gres gpu:2 printenv CUDA_VISIBLE_DEVICES
    equal "$(tr , '\n' <<<"$output,$(<out)" | sort | xargs)" "0 1 2 3"
    launch --gres gpu:3 true
    failed 0 "other launches hold the devices"
}

@test "ranks offload to their nearest card, or to none" {
    pretend cards
    launch -n 2 --gres mic:2 -l printenv OFFLOAD_DEVICES
    printed "0: 0|1: 1"
    launch printenv OFFLOAD_DEVICES
    printed -1
}

@test "ten launches of two ranks, started together, use all of twenty cores" {
    need jq
    pretend 'pack:2 numa:1 core:10 pu:1'
    for i in {1..10}; do
        muster run -n 2 --cpu-bind cores --report "report$i" sh -c 'echo up; until [ -e go ]; do sleep 0.1; done' >>out 2>>err 3>&- &
        launchers+=($!)
    done
    eventually has_lines 20 out
    launch -n 1 true
    contains "$status $stderr" "0 muster: other launches hold the cores"
    touch go
    wait "${launchers[@]}"
    equal "$(jq -r '.ranks[].cpus' report* | sort -un | xargs) $(<err)" "$(seq -s ' ' 0 19) "
    jq -e .shared report1
}

@test "a share shrinks for another launch, and grows back when that is killed" {
    take_two_cores
    launch_in_background sh -c 'echo $$; exec sleep 100'
    eventually has_lines 1 out
    rank=$(<out) whole=$(mask_of "$rank")
    mask_is() { [[ $(mask_of "$rank") == "$1" ]]; }
    for victim in launcher agent; do
        rm -f other
        muster run sh -c 'echo $$ $PPID; exec sleep 100' >other 2>/dev/null 3>&- &
        eventually has_lines 1 other
        read -r pid agent <other
        equal "$(mask_of "$pid")" "$second"
        eventually mask_is "$first"
        if [[ $victim == agent ]]; then kill -KILL "$agent"; else kill -KILL $!; fi
        eventually mask_is "$whole"
    done
    kill "$launcher"
    await_launcher
    equal "$(compgen -G "/dev/shm/muster-ledger-*$MUSTER_LEDGER")" ""
}

@test "map_cpu binds for real, and verbose says so" {
    take_two_cores
    launch -n 2 -l --cpu-bind="verbose,map_cpu:$second,$first" sh -c 'grep Cpus_allowed_list /proc/$$/status | cut -f 2'
    printed "0: $second|1: $first"
    contains "$stderr" "rank 1 on $HOSTNAME: CPUs $first;"
}

@test "a saved plan runs as it stands, edited or saved on Windows" {
    need jq
    pretend gpus
    muster plan -n 2 -c 2 --gpus-per-task 1 --json >saved
    launch --plan saved sh -c 'echo $MUSTER_RANK $OMP_PLACES $CUDA_VISIBLE_DEVICES'
    printed "0 {0},{1} 0|1 {4},{5} 2"
    { printf '\xef\xbb\xbf'; jq '.ranks |= reverse | .ranks[0] += {cpus: "6-7", devices: ["cuda3"]}' saved | sed 's/$/\r/'; } >edited
    launch --plan edited sh -c 'echo $MUSTER_RANK $OMP_PLACES $CUDA_VISIBLE_DEVICES'
    printed "0 {0},{1} 0|1 {6},{7} 3"
}

@test "a plan of format 1 keeps its meaning" {
    echo '{"format": 1, "options": ["mem-bind=local"], "cpus_per_task": 1, "ranks": [
        {"rank": 0, "node": "localhost", "cpus": "5", "mems": "1", "devices": ["cuda2"], "adapters": []}]}' >saved
    pretend gpus
    launch --plan saved --cpu-bind verbose printenv OMP_NUM_THREADS
    printed 1
    contains "$stderr" "CPUs 5; is bound to NUMA 1; devices cuda2"
}

@test "a wrong plan is refused before anything starts" {
    need jq
    pretend gpus
    muster plan -n 2 --json >saved
    while IFS='|' read -r edit message; do
        jq "$edit" saved >wrong
        launch --plan wrong touch started </dev/null
        failed 125 "$message"
    done <<'CASES'
.ranks[1].rank = 0|rank 0 is there twice
.ranks[1].rank = 2|another is missing
.ranks[1].cpu = "1"|cpu
.ranks[1].cpus = "99"|99
.ranks[1].devices = ["cuda9"]|cuda9
.ranks[1].node = "a;b"|not a host name
.format = 2|newer Muster
del(.ranks)|no list of "ranks"
CASES
    echo '{"ranks": [' >wrong
    launch --plan wrong touch started
    failed 125 "wrong:1:"
    launch --plan saved -n 3 touch started
    failed 125 "it has 2 ranks, but the command line has 3"
    [[ ! -e started ]]
}
