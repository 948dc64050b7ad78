#!/usr/bin/env bats
# In an emulated machine with verbs devices, two NUMA nodes and cgroup v2. The checks are in guest/.

load helpers

setup_file() {
    export RDMA_GUEST_SCRATCH=$BATS_FILE_TMPDIR
    command -v qemu-system-x86_64 >/dev/null || return 0
    mpicc.openmpi "$MUSTER_SOURCE/tests/programs/world.c" -o "$RDMA_GUEST_SCRATCH/world"
    gcc -g "$MUSTER_SOURCE/tests/programs/patient.c" -o "$RDMA_GUEST_SCRATCH/patient"
    "$MUSTER_SOURCE/tests/tools/rdma-guest" env MUSTER_BUILD="$MUSTER_BUILD" \
        RDMA_GUEST_SCRATCH="$RDMA_GUEST_SCRATCH" "$MUSTER_SOURCE/tests/guest/run" 3>&-
}

passed() {
    need qemu-system-x86_64 "an emulator, which scripts/test --all brings"
    cat "$RDMA_GUEST_SCRATCH/$1"
    [[ -e $RDMA_GUEST_SCRATCH/$1.passed ]]
}

@test "adapters" {
    passed adapters
}

@test "rank bytes is exact" {
    passed rank_bytes_is_exact
}

@test "probe" {
    passed probe
}

@test "ipc lock counts as the kernel counts it" {
    passed ipc_lock_counts_as_the_kernel_counts_it
}

@test "rdma cgroup" {
    passed rdma_cgroup
}

@test "verbs ring" {
    passed verbs_ring
}

@test "a rank can register what it is told" {
    passed a_rank_can_register_what_it_is_told
}

@test "open mpi uses the named adapter" {
    passed open_mpi_uses_the_named_adapter
}

@test "binding" {
    passed binding
}

@test "memory policy" {
    passed memory_policy
}

@test "memory limit" {
    passed memory_limit
}

@test "trackers" {
    passed trackers
}

@test "a cluster confines its jobs" {
    passed cluster
}

@test "stacks and debug under yama" {
    passed yama
}
