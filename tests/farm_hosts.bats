#!/usr/bin/env bats
# `muster farm` on several hosts.
# testbed: 3 with-slurm
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # lines expand their own variables; helpers set others

load helpers
load farm

# Shell code for a line, which waits until lines have run on so many hosts.
meet() {
    echo "touch on-\$(hostname); until [ \$(ls on-* | wc -l) = $1 ]; do sleep 0.02; done"
}

@test "lines spread over the hosts, with the caller's environment and directory" {
    repeat 3 "$(meet 3)"'; echo $(hostname) $WORD $PWD'
    WORD=hello farm --rsh "$TESTBED_RSH" --hosts n1:1,n2:1,n3:1 list
    printed "n1 hello $PWD|n2 hello $PWD|n3 hello $PWD"
    no_host_has_leftovers
}

@test "large outputs from several hosts stay apart, and many short lines each run once" {
    repeat 2 "$(meet 2); seq 500000"
    farm --rsh "$TESTBED_RSH" --hosts n2:1,n3:1 list
    equal "$(cksum <<<"$output")" "$( (seq 500000; seq 500000) | cksum)"
    seq -f '/bin/echo %g' 1000 >list
    farm --rsh "$TESTBED_RSH" --hosts "$TESTBED_HOSTS" list
    equal "$(sort -n <<<"$output")" "$(seq 1000)"
}

@test "no line waits behind a long one while another host is idle" {
    repeat 9 'echo >>short'
    sed -i '1i until [ "$(cat short | wc -l)" = 9 ]; do sleep 0.02; done 2>/dev/null' list
    farm --rsh "$TESTBED_RSH" --hosts n1:1,n2:1 list
    printed ""
}

@test "a host that cannot be reached is named, and the others do the work" {
    list 'sleep 0.5; hostname'
    farm --rsh "$TESTBED_RSH" --hosts n9,n2 list
    printed n2
    contains "$stderr" "cannot use n9: rsh: n9: no such host"
    farm --rsh "$TESTBED_RSH" --hosts n9 list
    failed 125 "1 did not finish"
}

@test "a lost host's lines fail, or go elsewhere where retries allow" {
    repeat 2 "$(meet 2)"'; [ $(hostname) = n2 ] || { (setsid sleep 100 &); kill -KILL $PPID; sleep 100; }; hostname'
    farm --rsh "$TESTBED_RSH" --hosts n2:1,n3:1 list
    failed 125 "was lost with n3"
    equal "$output" n2
    rm on-*
    farm --retries 1 --rsh "$TESTBED_RSH" --hosts n2:1,n3:1 list
    printed "n2|n2"
    contains "$stderr" "lost node n3"
    eventually no_host_has_leftovers
}

@test "a silent host is given up, and SIGKILL of the farm leaves nothing on any" {
    repeat 2 "$(meet 2)"'; (setsid sleep 100 &); echo $PPID >worker-$(hostname); sleep 100'
    farm_in_background --node-timeout 2 --rsh "$TESTBED_RSH" --hosts n2:1,n3:1 list
    eventually has_lines 1 worker-n2
    eventually has_lines 1 worker-n3
    kill -STOP "$(<worker-n3)"
    eventually grep -q "lost node n3: it has been silent" err
    kill -CONT "$(<worker-n3)" || :
    kill -KILL "$launcher"
    eventually no_host_has_leftovers
}

@test "MPI lines go to hosts with room for them" {
    mpi_program openmpi4 world
    repeat 3 './world 2 && hostname'
    farm -n 2 --rsh "$TESTBED_RSH" --hosts n1:1,n2:2 list
    printed "n2|n2|n2|n2|n2|n2|world of 2|world of 2|world of 2"
    no_host_has_leftovers
}

@test "inside a Slurm allocation it takes the hosts and slots, and a line's launch stays on its node" {
    repeat 2 "$(meet 2)"'; muster run -n 1 sh -c "echo \$SLURMD_NODENAME \$(hostname)"'
    run --separate-stderr timeout 30 salloc -Q -N 2 -n 2 muster farm --record record list
    echo "$stderr"
    printed "n1 n1|n2 n2"
    eventually no_host_has_leftovers
}

@test "when Slurm signals the workers, the farm stops and the line is left for --resume" {
    repeat 2 "$(meet 2)"'; trap "exit 0" TERM; echo $PPID >worker-$(hostname); '"$(await go)"
    timeout 30 salloc -Q -N 2 -n 2 muster farm --record record list >out 2>err 3>&- &
    launcher=$!
    eventually has_lines 1 worker-n1
    eventually has_lines 1 worker-n2
    kill -TERM "$(<worker-n2)"
    await_launcher
    failed 143 "2 did not finish"
}
