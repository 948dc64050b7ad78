#!/usr/bin/env bats
# A pool inside the allocation of a real Slurm.
# testbed: 3 with-slurm
# shellcheck disable=SC2016 # jobs expand their own variables

load helpers
load pool

@test "a pool takes the allocation through srun, and its jobs outlive musterd" {
    need jq
    cat >inside <<'SCRIPT'
set -e
muster pool start
muster nodes --json | jq -r '[.nodes[] | .name, .cores] | join(" ")'
muster batch --parsable -w n2 -o out --wrap 'hostname; until [ -e go ]; do sleep 0.05; done'
until [ -s out ]; do sleep 0.05; done
kill -KILL "$(jq .pid "$MUSTER_POOL/address")"
sleep 1
muster pool start
touch go
muster wait 1
muster run -N 3 hostname | sort
muster pool stop
SCRIPT
    run --separate-stderr timeout -k 2 50 salloc -Q -N 3 --ntasks-per-node 2 bash inside 3>&-
    equal "$status $(xargs <<<"$output") $(<out)" "0 n1 2 n2 2 n3 2 1 n1 n2 n3 n2"
    eventually no_host_has_leftovers
}

@test "a pool stops with its allocation, and cancels what runs" {
    cat >inside <<'SCRIPT'
muster pool start
muster batch -w n2 -o out --wrap 'hostname; sleep 1000'
until [ -s out ]; do sleep 0.05; done
SCRIPT
    timeout -k 2 50 salloc -Q -N 2 bash -e inside 3>&-
    eventually test ! -e "$MUSTER_POOL/address"
    grep -q "its allocation has ended" "$MUSTER_POOL/log"
    eventually no_host_has_leftovers
}
