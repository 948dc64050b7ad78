#!/usr/bin/env bats
# The Slurm dialect, where no real Slurm can be set beside it.
# testbed: 3
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
load pool
export MUSTER_RSH=${TESTBED_RSH:-}

# Hosts n1 to n3, which seem to have four cores each.
start_pool() {
    export HWLOC_SYNTHETIC='pack:1 core:4 pu:1'
    printf '#!/bin/sh\nhost=$1; shift\nexec %s "$host" "HWLOC_SYNTHETIC=%s" "$@"\n' \
        "$TESTBED_RSH" "'$HWLOC_SYNTHETIC'" >rsh
    chmod +x rsh
    must pool start --hosts 'n[1-3]' --rsh "$PWD/rsh"
}

# explains 'WORDS' EXPECTED: the options of the line, but for those that all have.
explains() {
    # shellcheck disable=SC2086 # they are words
    must srun --explain $1 x
    equal "$(tr ' ' '\n' <<<"$output" | grep -v -e '--conv' -e '--stdin=all' -e '--env' | sed '1,2d;$d' | sort | xargs)" "$2"
}

@test "muster env puts the links first, and nothing else is installed under their names" {
    eval "$(muster env)"
    for name in srun salloc sbatch squeue scancel sinfo sacct scontrol mpirun mpiexec poe; do
        equal "$(realpath "$(command -v "$name")")" "$(realpath "$MUSTER_BUILD/muster")"
        [[ ! -e $MUSTER_BUILD/$name ]]
    done
    equal "$(srun -n2 -l printenv SLURM_NTASKS | sort | xargs)" "0: 2 1: 2"
}

@test "--explain prints a line that does the same" {
    local words=(-n2 -l --export 'ALL,A=1' sh -c 'echo "$A $0 $1 $SLURM_PROCID"; exit 3' "it's" '\:')
    try srun "${words[@]}"
    direct="$status $(sort <<<"$output")"
    must srun --explain "${words[@]}"
    run --separate-stderr sh -c "$output"
    equal "$status $(sort <<<"$output")" "$direct"
    contains "$direct" "3 0: 1 it's \\: 0"
}

@test "counts for GPUs, and other words, become Muster's" {
    explains '-N2 -G 8 --cpus-per-gpu=3 --ntasks-per-node 2 --mem-per-gpu=1G' \
        '--cpus-per-task=6 --gres=gpu:4 --mem=4194304K --nodes=2 --ntasks-per-node=2'
    explains '--gpus=a100:2 --ntasks-per-gpu=2' '--gpu-bind=single:2 --gres=gpu:a100:2 --nodes=1 --ntasks-per-node=4'
    explains '-G4 --gpus-per-task=2' '--gpus-per-task=2 --ntasks=2'
    explains '--mem=1G --mem=0 --gres=gpu:0 --nice -K -W60' '--kill-on-bad-exit --priority=-100 --wait=60'
    explains '-m block:cyclic:block,NoPack --cpu_bind=cores --network=us --cpu-freq=low -I5' \
        '--cpu-bind=cores --cpu-freq=low --distribution=block:cyclic --immediate=5 --network=us'
    SLURM_CPU_BIND=none SLURM_OVERLAP=1 SLURM_LABELIO=0 explains '-N2-4 --use-min-nodes' '--cpu-bind=none --nodes=2 --overlap'
}

@test "what cannot be honoured is refused by name" {
    for case in '-C knl:-C: not supported' '--task-prolog=x:--task-prolog: not supported' \
        '--nt=2:could be' '-lj:unknown option -j in -lj' '--label=1:takes no value' \
        '-N2 -G3:spread evenly' '--propagate=NOFILE:NOFILE' '--mem=1G a : --mem=2G:cannot differ'; do
        # shellcheck disable=SC2086 # they are words
        try srun ${case%%:[!\ ]*} true
        failed 1 "${case#"${case%%:[!\ ]*}":}"
    done
    try srun -p debug true
    failed 1 "takes a pool"
}

@test "every MPI library forms one world under Slurm's variables, with a pool and without" {
    for library in openmpi4 openmpi5 mpich4 mpich5; do
        mpi_program "$library" world
        cp -L world "$library"
        must srun -w n1,n2 "./$library" 2
        printed "world of 2"
    done
    start_pool
    must sbatch -W -N2 -n3 -o out --wrap 'for each in openmpi[45] mpich[45]; do srun ./$each 3; done'
    equal "$(uniq -c out | xargs)" "4 world of 3"
}

@test "a failure ends an MPI job, and another only with -K or -W" {
    mpi_program mpich4 world
    try srun -n2 ./world 2 exit 1 5
    failed 5 "rank 1"
    try srun -n2 -K sh -c '[ $SLURM_PROCID = 0 ] || exit 4; sleep 100'
    failed 4 "rank 1"
    try srun -n2 -W 0.1 sh -c '[ $SLURM_PROCID = 0 ] || sleep 100'
    failed 143 "after the first has ended"
    try srun -t 0:01 sleep 100
    failed 143 "time limit"
    try srun sh -c 'exit 126'
    equal "$status" 126
}

@test "components form one world, each on nodes of its own" {
    local say=(sh -c 'echo $SLURM_PROCID $(hostname) $0 ${SLURM_CPUS_PER_TASK:-1}')
    must srun -w n3 -n1 "${say[@]}" a : -w n1,n2 -n3 "${say[@]}" b
    printed "0 n3 a 1|1 n1 b 1|2 n1 b 1|3 n2 b 1"
    start_pool
    must salloc -N3 --exclusive srun -N1 -c2 : -N2 --ntasks-per-node=2 "${say[@]}" c
    printed "0 n1 c 2|1 n2 c 1|2 n2 c 1|3 n3 c 1|4 n3 c 1"
    mpi_program openmpi4 world
    must srun -N1 ./world 3 : -N2 ./world 3
    printed "world of 3"
}

@test "a --multi-prog file is the same however it was saved, and its faults are named" {
    printf '\xef\xbb\xbf# programs\r\n\r\n  1\techo one \\\r\n  more\r\n0,2 echo %%o' >programs
    must srun -l --multi-prog programs
    printed "0: 0|1: one more|2: 1"
    try srun -n4 --multi-prog programs
    failed 1 "no program for rank 3"
    printf '0-1 true\n1 false\n' >programs
    try srun --multi-prog programs
    failed 1 "programs:2: rank 1 has a program already"
}

@test "a step can join a running job, and overlap with what fills it" {
    start_pool
    must sbatch --parsable -w n2 --wrap 'srun sh -c "touch began; until [ -e go ]; do sleep 0.05; done"'
    id=$output
    eventually test -e began
    try srun --jobid "$id" -I true
    equal "$status" 1
    try srun --jobid "$id" --immediate=1 true
    failed 1 "1 s"
    must srun --jobid "$id" --overlap sh -c 'touch go; echo $SLURM_JOB_ID $(hostname)'
    printed "$id n2"
    must wait "$id"
}

@test "sbatch takes scripts from pipes, begins later, and depends on an array's task by its number" {
    start_pool
    printf '#!/bin/sh\r\n#SBATCH -a 1-2 --export=NONE --mail-type=END\r\necho $SLURM_JOB_ID >id$SLURM_ARRAY_TASK_ID\r\nsrun printenv SECRET\r\n' >job
    SECRET=1 try sbatch -W <(cat job)
    equal "$status $(<id2)" "1 10000000002"
    must sbatch -W -d "afternotok:$(<id2)" --wrap true
    must sbatch --parsable --begin=now+1hour --wrap true
    shows "queue $output" '.jobs[0] | .begin - .submit_time | round' 3600
    printf '#!/bin/sh\n#SBATCH -n2\n#SBATCH --x11\n' >job
    try sbatch job
    failed 1 "job:3: --x11: not supported"
}

@test "the warning before the limit reaches the steps, or with B: the script alone" {
    start_pool
    local step='srun sh -c "trap \"echo step; exit 0\" USR1; until [ -e go ]; do sleep 0.05; done"'
    must sbatch -t 1 --signal USR1@58 -o plain --wrap "$step; echo lived"
    must sbatch -t 1 --signal B:USR1@58 -o script --wrap "trap 'echo script' USR1; $step & wait; sleep 1"
    eventually is 1 completed
    eventually grep -q script script
    equal "$(grep -x "step\|lived" plain | xargs) $(grep -c '^step' script)" "step lived 0"
}

@test "a warning needs no limit of its own, and comes halfway through a short one" {
    start_pool
    must sbatch -W --signal=B:USR1@60 --wrap true
    must sbatch -W -o short -t 0:02 --signal=B:USR1@60 --wrap 'trap "echo warned; exit 0" USR1; sleep 9 & wait'
    equal "$(<short)" warned
    must sbatch -W -o step -t 1 --wrap 'srun --signal=USR1@59 sh -c "trap \"echo warned; exit 0\" USR1; sleep 30 & wait"'
    equal "$(<step)" warned
}

@test "scancel gives each task one SIGTERM" {
    start_pool
    echo 'trap "echo TERM >>got" TERM; echo >>ready; until [ -e go ]; do sleep 0.05 & wait; done' >task
    must sbatch --parsable -N2 --wrap 'srun sh task'
    id=$output
    eventually has_lines 2 ready
    must scancel "$id"
    eventually has_lines 2 got
    sleep 0.5
    touch go
    eventually is "$id" cancelled
    equal "$(xargs <got)" "TERM TERM"
}

@test "an srun inside a task reaches all of the job" {
    start_pool
    must salloc -N3 srun -n1 srun -N3 hostname
    printed "n1|n2|n3"
    must srun -N2 -n2 sh -c '[ $SLURM_PROCID = 1 ] || muster srun --overlap -w n2 hostname'
    printed n2
}

@test "-O lets a job have more tasks than cores" {
    start_pool
    must sbatch -W -o out -e err -O -n 20 --wrap 'echo $SLURM_NTASKS; srun printenv SLURM_PROCID | wc -l'
    equal "$(xargs <out)" "20 20"
    must salloc -O -N2 --ntasks-per-node 6 sh -c 'srun hostname | sort | uniq -c | xargs'
    printed "6 n1 6 n2"
}

@test "-b takes the next such time of day, -Q is quiet, and a step has its name, user and origin" {
    start_pool
    for time in midnight 00:00:01; do
        must sbatch --parsable -b "$time" --wrap true
        shows "queue $output" '.jobs[].begin > now' true
    done
    must sbatch -Q -d "afterany:1_*" --wrap true
    equal "$output$stderr" ""
    USER=other must salloc -Q -J outer sh -c 'srun printenv SLURM_JOB_NAME
        srun -J inner printenv SLURM_JOB_NAME SLURM_JOB_USER SLURM_LAUNCH_NODE_IPADDR'
    equal "$(xargs <<<"$output")$stderr" "outer inner root $(hostname -I | cut -d ' ' -f 1)"
}

@test "on whole nodes without a count, mpirun takes every core and srun one for each node" {
    start_pool
    must salloc -N2 --exclusive -c2 sh -c 'echo $SLURM_TASKS_PER_NODE; srun echo s; mpirun echo m'
    printed "2(x2)|m|m|m|m|s|s"
}

@test "the batch and hybrid examples run" {
    need mpicc.openmpi
    build_once hello mpicc.openmpi "$MUSTER_SOURCE/examples/hello.c"
    build_once hybrid mpicc.openmpi -fopenmp "$MUSTER_SOURCE/examples/hybrid.c"
    start_pool
    must sbatch -W "$MUSTER_SOURCE/examples/batch.sh"
    equal "$(head -n 1 hello-1.out) $(grep -c 'of 4 on' hello-1.out)" "job 1 has 4 tasks on n[1-2] 4"
    must sbatch -W "$MUSTER_SOURCE/examples/hybrid.sh"
    equal "$(grep -c '^rank [01] of 2: 2 threads' slurm-2.out)" 2
}
