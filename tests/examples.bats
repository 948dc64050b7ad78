#!/usr/bin/env bats
# Runs the examples of the README and the man pages, as they are written there, on hosts that seem
# to have 32 cores, four GPUs and an adapter. Stand-ins do for the programs that they name.
# testbed: 64
# shellcheck disable=SC2016 # the stand-ins expand their own variables
# sanitizers: no

load helpers
load pool

# The literal blocks of a page's EXAMPLES section.
examples_of() {
    sed -n '/^\.Sh EXAMPLES/,/^\.Sh [^E]/{/^\.Bd -literal/,/^\.Ed/{/^\.[BE]d/!p}; s/^\.Dl //p}' "$1" |
        sed 's/^\$ //; s/\\(dq/"/g; s/\\&//g; s/\\e/\\/g'
}

record_hardware() {
    local gpu
    export HWLOC_SYNTHETIC='pack:2 core:16 pu:1' MUSTER_RSH=$PWD/rsh
    record_mlx4
    for gpu in 0 1 2 3; do
        put "proc/driver/nvidia/gpus/0000:0$gpu:00.0/information" "Device Minor: $gpu"
        put "dev/nvidia$gpu" ''
    done
    printf '#!/bin/sh\nhost=$1; shift\nexec %s "$host" "%s" "$@"\n' "$TESTBED_RSH" \
        "HWLOC_SYNTHETIC='$HWLOC_SYNTHETIC' MUSTER_SYSROOT=$MUSTER_SYSROOT" >rsh
    chmod +x rsh
}

write_stand_ins() {
    local name
    for name in program solver master worker collect task.sh demo.sh; do
        printf '#!/bin/sh\necho "%s $MUSTER_RANK of $MUSTER_SIZE" >>ran\n' $name >$name
        chmod +x $name
    done
    echo ./program | tee jobs.txt >sweep.txt
    echo 1,2 >data.csv
}

# Runs the commands on stdin in a new folder of this name. Slurm's commands find a pool.
run_examples() (
    mkdir "$1"
    cd "$1" || return
    cat >examples.sh
    [[ -s examples.sh ]]
    export MUSTER_POOL=$PWD/pool
    trap 'muster pool stop --force' EXIT
    record_hardware
    write_stand_ins
    eval "$(muster env)"
    if grep -qwE 'salloc|sbatch' examples.sh && ! grep -q 'pool start' examples.sh; then
        muster pool start --hosts 'n[1-64]'
    fi
    timeout -k 2 150 bash -exo pipefail examples.sh </dev/null
) 3>&-

@test "the README's examples" {
    # .ci/run itself types the first block, which builds and tests.
    run_examples readme < <(awk '/^```/ { inside = /^```sh/ && ++count > 1; next } inside' "$MUSTER_SOURCE/README.md")
    equal "$(sort -u readme/ran | grep -c ' of 64$')" 64
}

@test "the README's picture" {
    cd "$MUSTER_SOURCE"
    local shown drawn
    shown=$(sed -n '/^```console/,/^```$/{/^```/!p}' README.md)
    drawn=$(bash -c "$(sed -n '1s/^\$ //p' <<<"$shown")")
    contains "$drawn" "$(sed 1d <<<"$shown")"
}

@test "the examples of each command's page" {
    local page
    need jq
    for page in "$MUSTER_SOURCE"/man/*.[18]; do
        ! grep -q '^\.Sh EXAMPLES' "$page" || run_examples "${page##*/}" < <(examples_of "$page")
    done
    equal "$(grep -c '^worker [1-8] of 9$' muster.1/ran)" 8
    equal "$(grep -c task.sh muster-pool.1/ran) $(tail -n 1 muster-pool.1/ran | cut -d ' ' -f 1)" "100 collect"
    ls muster-farm.1/data.csv.gz
}

@test "the example of pool.ini" {
    examples_of "$MUSTER_SOURCE/man/muster-pool.ini.5" >example.ini
    must pool start --config example.ini
    shows 'pool status' '.partitions[] | select(.default) | .name' '"cpu"'
}
