#!/usr/bin/env bats
# The same command lines through Muster's links and through the real Slurm.
# testbed: 3 with-slurm
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others
# sanitizers: no

load helpers

teardown() {
    muster pool stop --force >/dev/null 2>&1 || :
    end_marked_processes
}

# A pool with the cores that the real Slurm claims, and programs that say what they find.
prepare() {
    export HWLOC_SYNTHETIC='pack:1 core:128 pu:1'
    printf '#!/bin/sh\nhost=$1; shift\nexec %s "$host" "HWLOC_SYNTHETIC=%s" "$@"\n' \
        "$TESTBED_RSH" "'$HWLOC_SYNTHETIC'" >rsh
    cat >place <<'END'
#!/bin/sh
echo $SLURM_PROCID/$SLURM_NTASKS $(hostname) $SLURMD_NODENAME $SLURM_NODEID $SLURM_LOCALID \
    $SLURM_NNODES $SLURM_STEP_NODELIST $SLURM_GTIDS $SLURM_STEP_TASKS_PER_NODE "$@"
END
    printf '%s\n' '#!/bin/sh' 'for name; do echo $name=$(printenv $name); done' >show
    chmod +x rsh place show
    muster pool start --hosts 'n[1-3]' --rsh "$PWD/rsh" 3>&-
}

# Output in sorted order, and the status.
outcome() {
    local status=0
    rm -rf files && mkdir files
    timeout -k 2 30 bash -c "$1" >printed 2>complaints 3>&- || status=$?
    sort printed
    echo "status $status"
}

# Compares each line of stdin.
agree() {
    local line real ours links failures=0 count=0
    links=$(muster env --folder)
    while IFS= read -r line; do
        real=$(outcome "$line" </dev/null)
        ours=$(PATH=$links:$PATH outcome "$line" </dev/null)
        count=$((count + 1))
        [[ $ours != "$real" ]] || continue
        printf '%s\nSlurm:\n%s\nMuster:\n%s\n%s\n\n' "$line" "$real" "$ours" "$(<complaints)"
        failures=$((failures + 1))
    done
    equal "$failures of $count differ" "0 of $1 differ"
}

@test "ranks go to the same hosts" {
    prepare
    printf 'n2\nn3\n' >hosts
    agree 16 <<'END'
srun -w n2 ./place
srun -w n1,n3 ./place
srun -w ./hosts ./place
srun -N3 ./place
srun --exclusive -N 3 -n 7 ./place
srun --nodes=3 --ntasks-per-node=2 ./place
srun --nodes 3 --tasks-per-node 2 --ntasks 6 ./place
srun --exclusive -N3 -n7 -m cyclic ./place
srun --exclusive -N3 -n6 --distribution=block:block ./place
srun --exclusive -N3 -n7 -m plane=2 ./place
srun -N2 -x n2 ./place
srun -N3 -n2 -w 'n[1-2]' true
srun -w n1 -n3 -c2 ./place -n 5
srun -w n3 -n 3 -O ./place
srun --nodel=n2 --ntasks-per-n=2 ./place
srun -w n9 true
END
}

@test "streams, variables and statuses are the same" {
    prepare
    printf '0 echo first %%t\n# comment\n2-3 echo %s %%o\n* echo rest %%t %%o\n' "'a  b'" >programs
    agree 25 <<'END'
srun -lu -n2 echo x
srun --label -n11 echo x
srun -l -n2 printf x
echo in | srun -n2 cat
echo in | srun -l -n2 -i 1 cat
echo in | srun -n2 --input=none cat
srun -n2 -i programs wc -l
srun -n2 -o none echo x
srun -n2 -o files/%t.%n echo x; ls files
srun -n2 -J name -o files/%x-%u-%3t -e files/e sh -c 'echo o; echo e >&2'; grep -r . files
echo old >files/o; srun -o files/o --open-mode=append echo new; cat files/o
srun -n2 -D /tmp pwd
A=1 B=2 srun --export=A,C=3,PATH ./show A B C
A=1 srun --export=ALL,C=3 ./show A C
A=1 srun --export=NONE /usr/bin/printenv A
srun -c3 -J named ./show SLURM_CPUS_PER_TASK SLURM_JOB_NAME SLURM_STEP_ID
SLURM_LABELIO=1 SLURM_NTASKS=2 SRUN_CPUS_PER_TASK=2 srun ./show SLURM_CPUS_PER_TASK
srun -l -n5 --multi-prog programs
srun -l -n4 --multi-prog programs more
srun -n3 sh -c 'sleep 0.$SLURM_PROCID; echo lived; exit $((SLURM_PROCID == 1 ? 7 : 3))'
srun -n2 sh -c '[ $SLURM_PROCID = 0 ] || kill -9 $$'
srun ./absent
srun ./programs
srun -n 0x true
srun --mpi=pmi2 --cpu_bind=none --exact -Q true
END
}

@test "steps take the same shape from their allocations" {
    prepare
    agree 15 <<'END'
salloc -N3 srun ./place
salloc --exclusive -N3 -n6 srun ./place
salloc -N3 --ntasks-per-node=2 srun ./place
salloc -N3 -n6 srun -n3 ./place
salloc -N3 -n6 srun -n1 ./show SLURM_NTASKS SLURM_NNODES SLURM_JOB_NUM_NODES
salloc -N3 srun -N1 -w n2 ./place
salloc -N3 srun -N1 -r 2 ./place
salloc -N3 --ntasks-per-node=2 srun -N2 -n4 -w n2,n3 -m cyclic ./place
salloc --exclusive -N3 -n6 -m cyclic srun ./place
salloc -w n1 sh -c 'srun true; srun ./show SLURM_STEP_ID; exit 4'
salloc -N3 -n6 ./show SLURM_NTASKS SLURM_NPROCS SLURM_NNODES SLURM_JOB_NODELIST SLURM_SUBMIT_DIR
salloc -N2 -x n1 -c2 -J x ./show SLURM_NTASKS SLURM_NODELIST SLURM_JOB_CPUS_PER_NODE SLURM_CPUS_PER_TASK SLURM_JOB_NAME
salloc -w n1 srun -N2 true
salloc -w n1 sh -c 'srun --overlap sh -c "until [ -e files/go ]; do sleep 0.1; done" & sleep 0.2; srun touch files/go; wait'
printf 'n3\nn1\nn3\n' >order; salloc -N3 -n6 env SLURM_HOSTFILE=order srun -n3 -m arbitrary sh -c 'echo $SLURM_PROCID $(hostname)'
END
}

@test "batch scripts find the same variables and files" {
    prepare
    cat >job <<'END'
#!/bin/sh
#SBATCH -J fromfile -w n2,n3
#SBATCH --ntasks-per-node=2   # a comment
#SBATCH -o files/out
./show SLURM_JOB_NAME SLURM_NTASKS SLURM_NNODES SLURM_JOB_NODELIST SLURM_TASKS_PER_NODE \
    SLURMD_NODENAME SLURM_PROCID SLURM_CPUS_ON_NODE SLURM_SUBMIT_DIR SLURM_NTASKS_PER_NODE
srun ./place "$@"
touch files/done
END
    printf '#!/bin/sh\nuntil [ -e files/done ]; do sleep 0.05; done; cat files/*\n' >await
    chmod +x await
    agree 7 <<'END'
sbatch job a "b c" >/dev/null; ./await
sbatch -J given --ntasks-per-node 1 job | tr -d 0-9; ./await
SBATCH_JOB_NAME=variable sbatch --parsable <job | tr -d 0-9; ./await
sbatch -a 3-7:4 -o files/%a --wrap './show SLURM_ARRAY_TASK_ID SLURM_ARRAY_TASK_COUNT SLURM_ARRAY_TASK_MIN SLURM_ARRAY_TASK_MAX SLURM_ARRAY_TASK_STEP; echo $((SLURM_JOB_ID * 0))' >/dev/null; until [ $(cat files/* | wc -l) = 12 ]; do sleep 0.05; done; cat files/*
id=$(sbatch --parsable -D files --wrap 'echo $SLURM_JOB_ID; touch done'); ./await | grep -cx $id; ls files/slurm-$id.out | wc -l
sbatch absent
sbatch -p absent job
END
}

@test "inside a real allocation, the link uses the real srun for its agents" {
    local links
    links=$(muster env --folder)
    mpi_program openmpi4 world
    run --separate-stderr timeout -k 2 60 salloc -Q -N3 -n6 env PATH="$links:$PATH" sh -c \
        'srun ./world 6; srun -l -n3 sh -c "echo \$MUSTER_SIZE \$(hostname)"; muster run -N2 ./world 2
         muster pool start >/dev/null && srun -n3 ./world 3; muster pool stop' 3>&-
    printed "0: 3 n1|1: 3 n2|2: 3 n3|world of 2|world of 3|world of 6"
}
