# What bench/run measures. See measure.bash for the kinds of row.
#
# To compare two command lines of Muster's, add to one of these functions:
#
#   row "Tuning" "muster run -n 2 ./job-openmpi4 2" \
#       "--no-tune" - "muster run --no-tune -n 2 ./job-openmpi4 2"
#
# Commands run in a scratch folder with job-LIBRARY, pingpong, wrapper, array, repeat, and the text
# files 10MB and 150MB. Paths from outside are reached through links there, so no word holds a space.
# shellcheck disable=SC2034,SC2154 # these are shared with measure.bash

NO_PROBES=OMPI_MCA_mtl=^psm,psm2,ofi
HYDRA=mpiexec.hydra

# Ranks of Open MPI spin while they wait. Unless told so, its launchers cannot know that the test
# hosts share their cores.
YIELD=OMPI_MCA_mpi_yield_when_idle=1

one_node() {
    local ranks
    row "Open MPI 4, 2 ranks" "muster run -n 2 ./job-openmpi4 2" \
        mpirun 8 "mpirun.openmpi -n 2 ./job-openmpi4 2" \
        "mpirun, \`$NO_PROBES\`" 3 "env $NO_PROBES mpirun.openmpi -n 2 ./job-openmpi4 2"
    row "Open MPI 4, 2 ranks behind a wrapper script" "muster run -n 2 ./wrapper ./job-openmpi4 2" \
        mpirun 8 "mpirun.openmpi -n 2 ./wrapper ./job-openmpi4 2" \
        "mpirun, \`$NO_PROBES\`" 3 "env $NO_PROBES mpirun.openmpi -n 2 ./wrapper ./job-openmpi4 2"
    for ranks in 8 16 32; do
        row "Open MPI 4, $ranks ranks" "muster run -n $ranks ./job-openmpi4 $ranks" \
            mpirun 3 "mpirun.openmpi --oversubscribe -n $ranks ./job-openmpi4 $ranks"
    done
    row "Open MPI 5, 2 ranks" "muster run -n 2 ./job-openmpi5 2" \
        "its mpirun" 3 "./libraries/openmpi5/bin/mpirun -n 2 ./job-openmpi5 2"
    row "MPICH 4, 2 ranks" "muster run -n 2 ./job-mpich4 2" \
        Hydra 2 "$HYDRA -n 2 ./job-mpich4 2"
    row "MPICH 5, 2 ranks" "muster run -n 2 ./job-mpich5 2" \
        "its Hydra" 2 "./libraries/mpich5/bin/mpiexec.hydra -n 2 ./job-mpich5 2"
    for ranks in 2 256; do
        row "/bin/true, $ranks ranks" "muster run -n $ranks /bin/true" \
            Hydra 1 "$HYDRA -n $ranks /bin/true"
    done
    BYTES=300000001 row "Labelled output, 300 MB" "muster run -l -n 2 cat 150MB" \
        Hydra 5 "$HYDRA -l -n 2 cat 150MB"
    BYTES=300000000 row "Unlabelled output, 300 MB" "muster run -n 2 cat 150MB" \
        Hydra 1 "$HYDRA -n 2 cat 150MB"
}

dialects() {
    local dialect
    for dialect in "srun -n" "mpirun -n" "poe -procs"; do
        row "\`muster ${dialect% *}\`, Open MPI 4, 2 ranks" "muster $dialect 2 ./job-openmpi4 2" \
            "\`muster run\`" 0.95 "muster run -n 2 ./job-openmpi4 2"
    done
}

job_speed() {
    pingpong_row "Ping-pong" "muster run -n 2 ./pingpong" mpirun 0.95 "mpirun.openmpi -n 2 ./pingpong"
}

footprint() {
    footprint_row "Footprint" "muster run -n 2 ./job-openmpi4 2 3"
}

# Sets `muster`, `hydra`, `mpirun` and `srun` to commands for a rank on each test host. The first
# three log in with the remote shell $1. srun gets an allocation that is already granted.
launchers_through() {
    local hosts=${TESTBED_HOSTS:-n1} count allocation=
    count=${hosts##*n}
    muster="muster run --rsh $1 --hosts $hosts -N $count"
    hydra="$HYDRA -launcher rsh -launcher-exec $1 -hosts $hosts -n $count"
    mpirun="mpirun.openmpi --mca plm_rsh_agent $1 --bind-to none --host $hosts -n $count"
    [[ $1 != ssh ]] || hydra="$HYDRA -launcher ssh -hosts $hosts -n $count"
    if [[ ${TESTBED_DIR:-} && ${SLURM_CONF:-} == "$TESTBED_DIR"/* ]]; then
        timeout "$LIMIT" salloc -Q --no-shell -N "$count" >&2
        allocation=$(squeue -h -o %i | head -n 1)
        srun="srun --jobid $allocation -N $count"
    else
        srun=./Slurm # no such program, so its lines say "skipped: no Slurm"
    fi
}

mpi_on_hosts() {
    launchers_through "${TESTBED_RSH:-rsh}"
    row "Open MPI 4, 12 hosts" "$muster ./job-openmpi4 12" \
        mpirun 3 "env $YIELD $mpirun ./job-openmpi4 12" \
        "mpirun, \`$NO_PROBES\`" - "env $YIELD $NO_PROBES $mpirun ./job-openmpi4 12" \
        srun 3 "env $YIELD $srun --mpi=pmix ./job-openmpi4 12"
}

# true_row TITLE REMOTE-SHELL
true_row() {
    launchers_through "$2"
    row "$1" "$muster /bin/true" \
        Hydra 1 "$hydra /bin/true" \
        mpirun 1 "$mpirun /bin/true" \
        srun 1 "$srun --mpi=none /bin/true"
}

true_on_hosts() {
    true_row "/bin/true, 64 hosts" "${TESTBED_RSH:-rsh}"
}

true_over_sshd() {
    true_row "/bin/true, 64 hosts, sshd" ssh
}

true_with_delay() {
    true_row "/bin/true, 64 hosts, sshd, 5 ms delay" ssh
}

output_from_hosts() {
    launchers_through "${TESTBED_RSH:-rsh}"
    BYTES=160000001 row "Labelled output, 160 MB from 16 hosts" "$muster -l cat 10MB" \
        Hydra 3 "$hydra -l cat 10MB"
}

many_hosts() {
    on_hosts mpi_on_hosts 12 with-slurm
    on_hosts true_on_hosts 64 with-slurm
    on_hosts true_over_sshd 64 with-slurm with-sshd
    on_hosts true_with_delay 64 with-delay with-slurm with-sshd
    on_hosts output_from_hosts 16
}

# Slurm's host claims 128 CPUs, which suits it best. The pool has the machine's real cores.
pool_against_slurm() {
    local slurm='' LEAST_ROUNDS=${BENCH_ROUNDS:-2}
    [[ ${TESTBED_DIR:-} && ${SLURM_CONF:-} == "$TESTBED_DIR"/* ]] || slurm="./Slurm "
    [[ $mode != measure ]] || muster pool start
    row "Job array, fully accounted" "./array muster 300" Slurm 20 "$slurm./array sbatch 300"
    row "200 launches inside one allocation" "muster alloc ./repeat 200 muster run /bin/true" \
        "srun steps" 10 "${slurm}salloc -Q ./repeat 200 srun --mpi=none /bin/true"
    [[ $mode != measure ]] || muster pool stop --force
}

pool() {
    on_hosts pool_against_slurm 1 with-slurm
}

long_queue() {
    queue_row "100,000 jobs queued" 100000 \
        submission "muster batch --wrap true" \
        "listing by name" "muster queue --name job50000" \
        "listing by state" "muster queue --state running" \
        "account by ID" "muster acct 50000"
}
