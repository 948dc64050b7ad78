#!/usr/bin/env bats
# POE's flags, variables and files.
# testbed: 3
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
load pool
export MUSTER_RSH=${TESTBED_RSH:-}
place=(sh -c 'echo $MP_CHILD/$MP_PROCS $(hostname) $MP_COMMON_TASKS')

@test "flags stand anywhere and outrank their variables, up to a fence" {
    MP_PROCS=3 MP_LABELIO=YES must poe echo a -procs 2 --procs -eager_limit 1k -n b --help
    printed "   0:a --procs -n b --help|   1:a --procs -n b --help"
    MP_FENCE=// must poe echo -procs 1 // -procs 2
    printed "-procs 2"
    MP_NOARGLIST=yes must poe -procs 1 echo a -procs 2
    printed "a -procs 2"
    MP_LABELIO=maybe try poe true
    failed 255 "MP_LABELIO: 'maybe' is not yes|no"
    try poe true -llfile x
    failed 255 "-llfile: not supported"
    MP_LLFILE=x try poe true
    failed 255 "MP_LLFILE: not supported"
    MP_LABELIO=yes MP_RETRY=5 must poe printenv MP_LABELIO MP_RETRY -labelio no -retry 7
    printed "7|no"
}

@test "host.list has a line for each task, however it was saved" {
    printf '\xef\xbb\xbf! tasks\r\nn2\r\n\r\n n3  shared multiple\r\nn2 # again\r\nn1' >host.list
    must poe "${place[@]}" -procs 3 -savehostfile used
    printed "0/3 n2 1:2|1/3 n3 0|2/3 n2 1:0"
    equal "$(xargs <used)" "n2 n3 n2"
    try poe true -procs 5
    failed 255 "hosts for 4 tasks, but there are 5"
    MP_HOSTFILE=NULL must poe hostname
    printed n1
}

@test "any two of tasks, nodes and tasks on each give the geometry" {
    printf 'n1\nn1\nn2\nn3\n' >nodes
    export MP_HOSTFILE=nodes
    must poe hostname -procs 3 -nodes 2
    printed "n1|n1|n2"
    must poe hostname -nodes 2 -tasks_per_node 2
    printed "n1|n1|n2|n2"
    must poe hostname -procs 5 -tasks_per_node 2
    printed "n1|n1|n2|n2|n3"
    must poe hostname -nodes 3
    printed "n1|n2|n3"
    try poe true -tasks_per_node 2
    failed 255 "needs -nodes or -procs"
    try poe true -procs 3 -nodes 2 -tasks_per_node 2
    failed 255 "do not make -procs 3"
}

@test "input goes to all, and output can be ordered or one task's" {
    must poe cat -procs 2 <<<in
    printed "in|in"
    must poe cat -procs 2 -stdinmode 1 -labelio yes <<<in
    printed "   1:in"
    must poe sh -c 'sleep 0.$((2 - MP_CHILD)); seq ${MP_CHILD}00000 ${MP_CHILD}99999 | sed "s/^0*\(.\)/\1/"' -procs 3 -stdoutmode ordered
    equal "$(cksum <<<"$output")" "$(seq 0 299999 | cksum)"
    must poe sh -c 'echo o$MP_CHILD; echo e >&2' -procs 2 -stdoutmode 1
    equal "$output $(xargs <<<"$stderr")" "o1 e e"
}

@test "a command file gives each task its program, in one world" {
    mpi_program mpich4 world
    printf '# tasks\r\n./world 3\r\n\r\nenv "A=b c" ./world 3\r\nenv "A=b c" ./world 3\r\n' >commands
    must poe -procs 3 -pgmmodel mpmd -cmdfile commands
    printed "world of 3"
    must poe --explain -procs 3 -pgmmodel MPMD -cmdfile commands
    contains "$output" "--ntasks=1 ./world 3 : --ntasks=2 env 'A=b c' ./world 3"
    try poe -procs 4 -pgmmodel mpmd -cmdfile commands
    failed 255 "programs for 3 of 4 tasks"
}

@test "-newjob runs steps until quit, and keeps a pool's nodes for them" {
    printf 'printenv MUSTER_JOB_ID\nsh -c "exit 3"\nprintenv MUSTER_JOB_ID\nquit\necho never\n' >steps
    try poe -newjob yes <steps
    equal "$status ${#lines[@]}" "3 2"
    must pool start --hosts n2,n3
    try poe -newjob yes -nodes 2 -cmdfile steps
    equal "$status ${lines[*]}" "3 1 1 1 1"
}

@test "-rmpool names a partition, and only -retry waits for it" {
    mkdir -p "$MUSTER_POOL"
    printf '[partition 1]\nNodes=n3\n' >"$MUSTER_POOL/pool.ini"
    must pool start --hosts n2,n3
    echo @1 >host.list
    must poe hostname
    printed n3
    submit_blocker -w n3 --exclusive
    try poe true -rmpool 1
    equal "$status" 255
    try poe true -rmpool 1 -retry 1 -retrycount 1
    failed 255 "1 s"
    (sleep 0.3 && touch go) 3>&- &
    must poe hostname -rmpool 1 -retry WAIT
    printed n3
}

@test "the network's flags take windows, and only a written ip pushes MPI onto TCP" {
    local show=(sh -c 'echo ${OMPI_MCA_pml_ucx_tls:-} ${UCX_TLS:-free} $(jq -c "[.tables[].protocol]" ${MUSTER_NETWORK_TABLE:-/dev/null})')
    must poe "${show[@]}" -use_bulk_xfer yes
    printed free
    must poe "${show[@]}" -instances 2 -msg_api MPI,LAPI
    printed 'free ["mpi","mpi","lapi","lapi"]'
    must poe "${show[@]}" -euilib ip -msg_api MPI_LAPI
    printed 'tcp,sm,self ["mpi_lapi"]'
    must poe --explain x -euilib us -euidevice css0 -instances max -use_bulk_xfer yes
    contains "$output" "--network=us,sn_single,instances=4,bulk_xfer,dedicated "
}

@test "a step borrows the windows that its job lacks, and waits for another job's" {
    export MUSTER_WINDOWS=1 MP_EUILIB=ip MP_EUIDEVICE=eth0
    (($(nproc) > 1)) || lacking "needs two CPUs"
    must pool start
    submit -o out --wrap 'muster poe sh -c "echo >first; until [ -e go ]; do sleep 0.05; done"'
    eventually test -e first
    shows nodes '.nodes[].free_windows' 0
    submit -o out --wrap 'muster poe touch second'
    eventually grep -q 'waits.*window' out
    touch go
    must wait
    [[ -e second ]]
    shows nodes '.nodes[].free_windows' 1
}

@test "-task_affinity binds, and statuses are POE's" {
    MP_TASK_AFFINITY=core:1 must poe printenv OMP_NUM_THREADS
    printed 1
    for case in cpu:2=--cpu-bind=threads MCM=--cpu-bind=ldoms 1,0=map_ldom:1,0 -1=--cpu-bind=none; do
        must poe --explain x -task_affinity "${case%%=*}"
        contains "$output" "${case#*=}"
    done
    try poe sh -c 'kill -9 $$'
    equal "$status" 137
    try poe ./absent
    failed 255 absent
}

@test "the wrapper among the examples runs" {
    need mpicc.openmpi
    build_once hello mpicc.openmpi "$MUSTER_SOURCE/examples/hello.c"
    eval "$(muster env)"
    printf 'n2\nn3\n' >host.list
    run --separate-stderr timeout -k 2 60 "$MUSTER_SOURCE/examples/poe.sh" 2 ./hello
    equal "$status ${lines[*]}" "0    0:rank 0 of 2 on n2    1:rank 1 of 2 on n3"
    cmp host.list hosts.used
}
