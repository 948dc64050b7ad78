#!/usr/bin/env bats
# A cluster for many users: jobs, identity and recovery.
# testbed: 3 with-site
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
load site

@test "batch jobs run as those who submit them, from the controller's host and from others" {
    local user
    for user in alice@n1 bob@n2 carol@n3; do
        submit_as $user -o "${user%@*}" --wrap 'echo $(id -un) $(id -Gn) $MUSTER_CLUSTERS'
        must_as $user wait "$id"
    done
    equal "$(cat alice bob carol)" "alice alice physics main
bob bob physics chemistry main
carol carol chemistry main"
    equal "$(stat -c %U alice bob carol | xargs)" "alice bob carol"
}

@test "a launch runs on all nodes as its user" {
    must_as bob@n2 run -N 3 sh -c 'echo $(hostname) $(id -un)'
    printed "n1 bob|n2 bob|n3 bob"
}
