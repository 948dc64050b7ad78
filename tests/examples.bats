#!/usr/bin/env bats
# Runs the examples of the README and the man pages, as they are written there, on hosts that seem
# to have 32 cores, four GPUs and an adapter. Every program that they name is an MPI job.
# testbed: 64
# shellcheck disable=SC2016 # the stand-ins expand their own variables

load helpers
load pool

# The literal blocks of a page's EXAMPLES section.
examples_of() {
    sed -n '/^\.Sh EXAMPLES/,/^\.Sh [^E]/{/^\.Bd -literal/,/^\.Ed/{/^\.[BE]d/!p}; s/^\.Dl //p}' "$1" |
        sed 's/^\$ //; s/\\(dq/"/g; s/\\&//g; s/\\e/\\/g'
}

set_the_scene() {
    local name
    need jq
    export HWLOC_XMLFILE=$MUSTER_SOURCE/tests/topologies/gpus.xml MUSTER_RSH=$PWD/rsh
    record_mlx4
    printf '#!/bin/sh\nhost=$1; shift\nexec %s "$host" HWLOC_XMLFILE=%s MUSTER_SYSROOT=%s "$@"\n' \
        "$TESTBED_RSH" "$HWLOC_XMLFILE" "$MUSTER_SYSROOT" >rsh
    pmi2_client
    for name in program solver master worker; do
        ln -s pmi2_client $name
    done
    for name in collect task.sh demo.sh; do
        printf '#!/bin/sh\necho "$0" >>ran\n' >$name
    done
    chmod +x rsh collect
    echo ./program | tee jobs.txt >sweep.txt
    echo 1,2 >data.csv
    eval "$(muster env)"
}

# Runs the commands on stdin, and then stops any pool that they have started.
run_examples() {
    cat >examples.sh
    [[ -s examples.sh ]]
    timeout -k 2 150 bash -exo pipefail examples.sh </dev/null 3>&-
    muster pool stop --force 3>&-
}

@test "the README's examples" {
    set_the_scene
    # .ci/run itself types the first block, which builds and tests.
    awk '/^```/ { inside = /^```sh/ && ++count > 1; next } inside' "$MUSTER_SOURCE/README.md" | run_examples
}

@test "the examples of each command's page" {
    local page count=0
    for page in "$MUSTER_SOURCE"/man/*.[18]; do
        grep -q '^\.Sh EXAMPLES' "$page" || continue
        mkdir "$BATS_TEST_TMPDIR/${page##*/}"
        cd "$BATS_TEST_TMPDIR/${page##*/}"
        export MUSTER_POOL=$PWD/pool
        set_the_scene
        examples_of "$page" | run_examples
        count=$((count + 1))
    done
    ((count >= 5))
    equal "$(grep -c task.sh "$BATS_TEST_TMPDIR/muster-pool.1/ran")" 100
    ls "$BATS_TEST_TMPDIR/muster-farm.1/data.csv.gz"
}

@test "the example of pool.ini" {
    examples_of "$MUSTER_SOURCE/man/muster-pool.ini.5" >example.ini
    must pool start --config example.ini
    shows 'pool status' '.partitions[] | select(.default) | .name' '"cpu"'
}
