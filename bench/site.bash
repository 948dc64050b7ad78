# The rows of a cluster, beside Slurm on the same test hosts. See rows.bash.
# shellcheck shell=bash disable=SC2034,SC2154 # these are shared with measure.bash

# Both are used by an ordinary user, and the times include getting the resources.
site_against_slurm() {
    local slurm='' user="env" LEAST_ROUNDS=${BENCH_ROUNDS:-2}
    [[ ${TESTBED_DIR:-} && ${SLURM_CONF:-} == "$TESTBED_DIR"/* ]] || slurm="./Slurm "
    if [[ $mode == measure ]]; then
        user="setpriv --reuid alice --regid alice --init-groups env -u MUSTER_POOL"
        user+=" HOME=$SITE_DIR/home/alice PATH=$SITE_DIR/bin:/usr/bin:/bin"
        chmod -R a+rX "$work"
    fi
    row "Cluster: Open MPI 4, 4 hosts" "$user muster run -N 4 ./job-openmpi4 4" \
        srun 5 "$slurm$user $YIELD srun -N 4 --mpi=pmix ./job-openmpi4 4"
    row "Cluster: Open MPI 4, 4 hosts, both unbound" "$user muster run -N 4 --exclusive --cpu-bind none ./job-openmpi4 4" \
        srun 5 "$slurm$user $YIELD srun -N 4 --mpi=pmix ./job-openmpi4 4"
    row "Cluster: job array, fully accounted" "$user ./array muster 300" \
        Slurm 10 "$slurm$user ./array sbatch 300"
}

site() {
    SITE_TOPOLOGY=real on_hosts site_against_slurm 4 with-site with-slurm
}
