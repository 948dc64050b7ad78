#!/usr/bin/env bats
# Real ssh and sshd.
# testbed: 4 with-sshd
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

@test "plain ssh is enough, by name or address" {
    mpi_program openmpi4 world
    launch --hosts 'n[1-3],10.77.0.4' -n 8 ./world 8
    printed "world of 8"
    no_host_has_leftovers
}

@test "user@host, with Muster staged into a home that cannot see it" {
    cp "$MUSTER_BUILD/muster" .
    PATH=$PWD:$PATH launch --hosts guest@n2,n3 -N 2 -D / --stage id -un
    printed "guest|root"
}

@test "Muster opens no port beyond loopback" {
    launch --hosts 'n[2-4]' -N 3 ss -Hltnp
    equal "$status $(grep muster <<<"$output" | grep -vc ' 127.0.0.1:')" "0 0"
}

@test "an unknown host key or a password prompt is an error in ssh's words" {
    launch --hosts n2 --rsh 'ssh -o UserKnownHostsFile=/dev/null' true
    failed 125 "cannot reach n2: Host key verification failed"
    DISPLAY=:0 SSH_ASKPASS=/bin/cat launch --hosts guest@n2 --rsh 'ssh -o PubkeyAuthentication=no' true
    failed 125 "Permission denied"
    launch --hosts n2 --rsh 'ssh -p 23' true
    failed 125 "Connection refused"
}

@test "killing an ssh process ends the job at once, and leaves nothing" {
    launch_in_background --hosts 'n[1-4]' -N 4 sh -c 'echo up; sleep 100'
    eventually has_lines 4 out
    kill -KILL "$(pgrep -f '^ssh .* n3 ')"
    await_launcher
    failed 125 "lost node n3"
    eventually no_host_has_leftovers
}

@test "a short outage costs nothing" {
    launch_in_background --hosts 'n[1-4]' -N 4 sh -c 'echo up; until [ -e go ]; do sleep 0.1; done; echo down'
    eventually has_lines 4 out
    ip -n hub link set v3 down
    touch go
    sleep 2
    ip -n hub link set v3 up
    await_launcher
    equal "$status $(grep -c down out)" "0 4"
}

@test "a lasting cut ends the ranks on both sides" {
    launch_in_background --hosts 'n[1-4]' -N 4 --node-timeout 3 sh -c 'echo up; sleep 100'
    eventually has_lines 4 out
    ip -n hub link set v4 down
    await_launcher
    eventually no_host_has_leftovers
    ip -n hub link set v4 up
    failed 125 "lost node n4: it has been silent for 3 s"
}
