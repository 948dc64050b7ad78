#!/usr/bin/env bats
# Looking into jobs in a cluster of many users.
# testbed: 3 with-site
# shellcheck disable=SC2154 # helpers set these

load helpers
load pool
load site
load inspect

@test "a batch job is seen from the login node by its owner alone" {
    patient
    share_programs patient
    submit_as alice -w n2,n3 -N 2 --wrap 'muster run ./patient rest'
    eventually has_lines 2 "muster-$id.out"
    equal "$(xargs <"muster-$id.out")" "ready ready"
    must_as alice stacks
    contains "$output" "[0-1]"
    must_as bob ps --json
    yields .jobs '[]'
    try_as bob signal -j "$id" KILL
    failed 125 "you have no running job $id"
    must_as alice signal KILL 1
    try_as alice wait "$id"
    contains "$(<"muster-$id.out")" "rank 1 on n3 was killed by SIGKILL"
}
