#!/usr/bin/env bats
# Real MPI libraries on one node.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

behaves() {
    mpi_program "$1" world
    launch -n 4 ./world 4
    printed "world of 4"
    printf '#!/bin/sh\n"$@"\necho $?\n' >wrapper
    chmod +x wrapper
    launch -n 2 ./wrapper ./world 2
    printed "0|0|world of 2"
    launch --export=ALL,PROGRAM_NUMBER=0 ./world 3 : -n 2 --export=PROGRAM_NUMBER=1 ./world 3
    printed "world of 3"

    launch -n 2 ./world 2 abort 1 42
    failed 42 "rank 1 on $HOSTNAME called MPI_Abort with code 42"
    contains "$output" "last words"
    launch -n 2 ./world 2 exit 1 0
    failed 1 "rank 1 on $HOSTNAME exited without calling MPI_Finalize"
    launch -n 2 ./world 2 signal 1 9
    failed 137 "rank 1 on $HOSTNAME was killed by SIGKILL"
    launch ./world 2 : true
    failed 1 "rank 1 on $HOSTNAME ended without calling MPI_Init"
    no_process_is_left
}

@test "Open MPI 4 forms one world, and its failures are told truly" {
    behaves openmpi4
}

@test "Open MPI 5 does" {
    behaves openmpi5
    # A rank may exit before its library has sent the text, under any launcher.
    says_why_once() {
        OMPI_MCA_pml=absent launch -n 2 ./world 2
        equal "$(grep -c 'A requested component was not found' <<<"$stderr")" 1
    }
    eventually says_why_once
}

@test "MPICH 4 does" {
    behaves mpich4
}

@test "MPICH 5 does" {
    behaves mpich5
}

@test "mpi4py" {
    /usr/bin/python3 -c 'import mpi4py' || lacking "needs python3-mpi4py"
    launch -n 3 /usr/bin/python3 -c 'from mpi4py import MPI; print(MPI.COMM_WORLD.size, MPI.COMM_WORLD.allreduce(1))'
    printed "3 3|3 3|3 3"
}

@test "Fortran" {
    need gfortran
    build_once world mpif90.openmpi "$MUSTER_SOURCE/tests/programs/world.f90"
    launch -n 3 ./world
    printed "world of 3"
}

@test "Slurm's PMI-2 client" {
    pmi2_client
    launch -n 3 ./pmi2_client 3
    printed "world of 3"
}

@test "a plain PMIx client" {
    pmix_client
    launch -n 4 ./pmix_client 4
    printed "world of 4"
}

@test "spawn on one node" {
    mpi_program openmpi4 spawn
    launch ./spawn 1 2
    equal "$status $(grep -c 'of 2' <<<"$output")" "0 4"
}

@test "ranks that make no contact are reported, with their library" {
    build_once hello mpicc.openmpi "$MUSTER_SOURCE/examples/hello.c"
    printf '#!/bin/sh\nexec env -i PATH=$PATH ./hello\n' >wrapper
    chmod +x wrapper
    launch -n 2 ./wrapper
    contains "$output" "rank 0 of 1"
    contains "$stderr" "libmpi.so"
    contains "$stderr" "none of the 2 ranks made contact"
}

@test "a rank that is late for MPI_Init is named" {
    mpi_program openmpi4 world
    launch_in_background ./world 2 : sh -c 'until [ -e go ]; do sleep 0.1; done; exec ./world 2'
    eventually grep -q "rank 1 on $HOSTNAME, which has not called MPI_Init" err
    touch go
    await_launcher
    equal "$status $(<out)" "0 world of 2"
}

@test "many jobs at once, under a very long TMPDIR, and inside a rank" {
    mpi_program openmpi4 world
    TMPDIR=$PWD/$(printf '%0200d/%0200d' 0 0)
    export TMPDIR
    mkdir -p "$TMPDIR"
    equal "$(seq 12 | xargs -P 12 -I {} timeout 100 muster run -n 2 ./world 2 | uniq -c | tr -s ' ')" " 12 world of 2"
    launch -n 2 muster run -n 3 ./world 3
    printed "world of 3|world of 3"
    equal "$(ls "$TMPDIR")" ""
}

@test "a thousand descriptors do not upset libpmix" {
    (($(ulimit -H -n) > 4000)) || lacking "needs a hard limit of 4,000 open files"
    pmix_client
    launch -n 400 sh -c 'touch $MUSTER_RANK.up; [ $MUSTER_RANK = 0 ] || exec sleep 100
        until [ -e 399.up ]; do sleep 0.1; done; exec ./pmix_client intrude'
    equal "$status" 77
}

@test "it needs no network beyond loopback, and leaves no shared memory behind" {
    need_root
    cat >alone <<'SCRIPT'
ip link set lo up
hostname no-such-name
mount -t tmpfs tmpfs /dev/shm
muster run -n 2 ./world 2 || exit
muster run -n 2 ./world 2 signal 1 9 >/dev/null
muster run -n 2 ./world 2 hang 0 >hung &
until [ -s hung ]; do sleep 0.05; done
kill -KILL $!
while pgrep muster >/dev/null; do sleep 0.05; done
rm hung
ls /dev/shm
tail -n +2 /proc/sysvipc/shm
SCRIPT
    for library in openmpi4 mpich4 openmpi5 mpich5; do
        mpi_program "$library" world
        equal "$(DISPLAY=nowhere:0 timeout 60 unshare -mnuipf --kill-child --mount-proc bash alone)" "world of 2"
    done
}

@test "another user cannot join or abort the job, whatever uid it claims" {
    need_root
    pmix_client
    mpi_program openmpi4 world
    build_once claim_root.so gcc -shared -fPIC "$MUSTER_SOURCE/tests/programs/claim_root.c"
    launch_in_background -n 2 sh -c 'env | grep ^PMIX_ >env.$MUSTER_RANK; echo; until [ -e go ]; do sleep 0.05; done; exec ./world 2'
    eventually has_lines 2 out
    mapfile -t variables <env.0
    other=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    # The second user cannot enter this folder, and gets its files as descriptors.
    run "${other[@]}" env "${variables[@]}" LD_PRELOAD=/proc/self/fd/6 timeout 20 /proc/self/fd/5 intrude 5<pmix_client 6<claim_root.so
    equal "$status" 3
    run ! "${other[@]}" ls "$(sed -n 's/^PMIX_SERVER_TMPDIR=//p' env.0)"
    touch go
    await_launcher
    equal "$status $(tail -n 1 out)" "0 world of 2"
}

tuning() {
    launch "$@" sh -c 'echo "$OMPI_MCA_mtl|$OMPI_MCA_btl|$UCX_MEM_EVENTS"'
    equal "$status" 0
}

@test "plugins are kept out only where their hardware is absent and nobody has chosen" {
    mkdir -p site/etc root
    printf 'mtl = ^mine\r\n# btl = tcp\n' >site/etc/openmpi-mca-params.conf
    export OPAL_PREFIX=$PWD/site MUSTER_SYSROOT=$PWD/root HOME=$PWD
    tuning -v
    equal "$output" "^mine,psm,psm2,ofi|^ofi,openib,usnic,uct|n"
    contains "$stderr" "OMPI_MCA_mtl=^mine,psm,psm2,ofi"
    OMPI_MCA_btl=^tcp tuning
    equal "$output" "^mine,psm,psm2,ofi|^tcp|n"
    OMPI_MCA_pml=cm tuning
    equal "$output" "||"
    tuning --no-tune
    equal "$output" "||"
    mkdir -p root/sys/class/infiniband/hfi1_0
    tuning
    equal "$output" "^mine,psm||"
    echo 'btl = self,tcp' >>site/etc/openmpi-mca-params.conf
    tuning
    equal "$output" "||"
}

@test "only MPICH is handed the topology as a file" {
    mpi_program mpich4 world
    export MUSTER_SYSROOT=$PWD
    launch sh -c 'grep -c "<topology" "$HWLOC_XMLFILE"; ./world 1'
    printed "1|world of 1"
    launch sh -c 'echo "[$HWLOC_XMLFILE]"'
    printed "[]"
}
