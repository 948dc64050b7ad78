# What every bats file loads. The Makefile sets MUSTER_SOURCE and MUSTER_BUILD.
# shellcheck disable=SC2034 # the tests read what is set here

bats_require_minimum_version 1.5.0

PATH=$MUSTER_BUILD:$PATH
LIBRARIES=${MUSTER_TEST_LIBRARIES:-${XDG_CACHE_HOME:-$HOME/.cache}/muster-tests}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 LC_ALL=C

setup() {
    # Every process of this test's jobs carries the mark, so that leftovers can be found.
    export TEST_MARK=$$-$RANDOM$RANDOM
    export MUSTER_LEDGER=$TEST_MARK # tests run side by side
    export MUSTER_POOL=$BATS_TEST_TMPDIR/pool # and never in the user's own pool
    cd "$BATS_TEST_TMPDIR" || return
    exec </dev/null
    if [[ ${TESTBED_WANTED:-} && ! ${TESTBED_DIR:-} ]]; then
        lacking "test hosts need root, and $TESTBED_WANTED"
    fi
}

teardown() {
    end_marked_processes
}

end_marked_processes() {
    local pid
    for pid in $(marked_processes); do
        kill -KILL "$pid" 2>/dev/null || :
    done
    rm -f /dev/shm/muster-ledger-*-"$TEST_MARK" # a killed agent leaves it to the next launch
}

# Skips the test, unless every test must run.
lacking() {
    if [[ ${MUSTER_TEST_ALL:-} ]]; then
        echo "cannot run: $*"
        return 1
    fi
    skip "$*"
}

need() {
    command -v "$1" >/dev/null || lacking "needs ${2:-$1}"
}

need_root() {
    ((EUID == 0)) || lacking "needs root"
}

# Runs `muster run` under a time limit, and sets status, output, lines and stderr.
launch() {
    local kept=$BATS_TEST_TMPDIR.stderr
    status=0
    output=$(timeout -k 2 "${LIMIT:-60}" muster run "$@" 2>"$kept" 3>&-) || status=$?
    stderr=$(<"$kept")
    mapfile -t lines <<<"$output"
    printf 'status %s\nstdout: %.2000s\nstderr: %.2000s\n' "$status" "$output" "$stderr"
}

# Starts `muster run` in a session of its own, with its output in ./out and ./err. Sets $launcher.
launch_in_background() {
    stderr=
    rm -f out err
    setsid muster run "$@" >out 2>err 3>&- &
    launcher=$!
}

# Waits for that launcher, and sets status.
await_launcher() {
    eventually has_ended "$launcher"
    status=0
    wait "$launcher" || status=$?
    printf 'status %s\nstdout: %.2000s\nstderr: %.2000s\n' "$status" "$(<out)" "$(<err)"
}

has_ended() {
    [[ $(ps -o stat= -p "$1") != [!Z]* ]]
}

# Retries a command for up to $PATIENCE seconds.
eventually() {
    local deadline=$((SECONDS + ${PATIENCE:-30}))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "never true: $*"
            return 1
        fi
        sleep 0.05
    done
}

has_lines() {
    [[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

equal() {
    [[ $1 == "$2" ]] || { printf 'expected: %s\n     got: %s\n' "$2" "$1"; return 1; }
}

contains() {
    [[ $1 == *"$2"* ]] || { printf 'expected to find: %s\n              in: %s\n' "$2" "$1"; return 1; }
}

lacks() {
    [[ $1 != *"$2"* ]] || { printf 'did not expect: %s\n            in: %s\n' "$2" "$1"; return 1; }
}

# The last launch has succeeded, and its lines, sorted and joined by |, are these.
printed() {
    equal "$status" 0
    equal "$(sort -V <<<"$output" | paste -s -d '|')" "$1"
}

# The last launch has failed with this status, and has said this.
failed() {
    equal "$status" "$1"
    contains "${stderr:-$(<err)}" "$2"
}

marked_processes() (
    mark=$TEST_MARK
    unset TEST_MARK
    grep -lsFxz "TEST_MARK=$mark" /proc/[0-9]*/environ | cut -d / -f 3
)

no_process_is_left() {
    [[ -z $(marked_processes) ]]
}

# The program that compiles for one of: openmpi4 mpich4 openmpi5 mpich5.
mpi_compiler() {
    case $1 in
    openmpi4) echo mpicc.openmpi ;;
    mpich4) echo mpicc.mpich ;;
    *) echo "$LIBRARIES/$1/bin/mpicc" ;;
    esac
}

# build_once NAME COMMAND...: compiles a program for all tests, and links it here as ./NAME.
build_once() {
    local name=$1 target
    shift
    target=$MUSTER_BUILD/tests/built/$name-$(cksum <<<"$*" | cut -d ' ' -f 1)
    mkdir -p "${target%/*}"
    (
        flock 9
        [[ -e $target && -z $(find "$MUSTER_SOURCE/tests/programs" -newer "$target") ]] ||
            { "$@" -o "$target.new" && mv "$target.new" "$target"; }
    ) 9>"$target.lock"
    ln -sf "$target" "$name"
}

# mpi_program LIBRARY NAME
mpi_program() {
    local compiler
    compiler=$(mpi_compiler "$1")
    need "$compiler" "$1 (scripts/fetch-test-libraries brings the newer ones)"
    OMPI_CC=gcc MPICH_CC=gcc build_once "$2" "$compiler" "$MUSTER_SOURCE/tests/programs/$2.c" \
        -Wl,-rpath,"$LIBRARIES/$1/lib"
}

pmix_client() {
    local flags
    read -r -a flags < <(pkg-config --cflags --libs pmix)
    build_once pmix_client gcc "$MUSTER_SOURCE/tests/programs/pmix_client.c" "${flags[@]}"
}

pmi2_client() {
    [[ -e /usr/include/slurm/pmi2.h ]] || lacking "needs libpmi2-0-dev"
    build_once pmi2_client gcc "$MUSTER_SOURCE/tests/programs/pmi2_client.c" -lpmi2
}

# Runs shell code on a test host.
on() {
    "$TESTBED_RSH" "$@"
}

no_host_has_leftovers() {
    local host
    ! pgrep '^muster' >/dev/null && no_process_is_left || return
    for host in ${TESTBED_HOSTS//,/ }; do
        [[ -z $(on "$host" ls /dev/shm) ]] || return
    done
}

# put PATH CONTENT, under MUSTER_SYSROOT, which it sets.
put() {
    export MUSTER_SYSROOT=$PWD/root
    mkdir -p "$MUSTER_SYSROOT/${1%/*}"
    echo "$2" >"$MUSTER_SYSROOT/$1"
}

record_mlx4() {
    local device=sys/class/infiniband/mlx4_0
    put proc/meminfo "MemTotal:       67108864 kB"
    put sys/module/mlx4_core/parameters/log_num_mtt 20
    put sys/module/mlx4_core/parameters/log_mtts_per_seg 3
    put $device/device/numa_node 1
    put $device/device/net/ib7/dev_port 0
    put $device/ports/1/state "4: ACTIVE"
    put $device/ports/1/link_layer InfiniBand
    put $device/ports/1/rate "56 Gb/sec (4X FDR)"
    put $device/ports/1/lid 0x1a
    put $device/ports/1/gids/0 fe80:0000:0000:0000:0002:c903:0001:0001
    put $device/ports/1/gids/1 fe80:0000:0000:0000:0000:0000:0000:0000
    put $device/ports/1/pkeys/0 0xffff
    put $device/ports/1/pkeys/1 0x0000
    put $device/ports/1/pkeys/10 0x8001
    put $device/ports/2/state "1: DOWN"
    put sys/class/net/ib7/operstate up
    put sys/class/net/ib7/type 32
}

# Runs `muster plan`, with a topology of tests/topologies or a synthetic one, and sets as launch does.
plan() {
    local topology=$MUSTER_SOURCE/tests/topologies/$1.xml
    [[ -e $topology ]] || topology=$1
    run --separate-stderr timeout 60 muster plan --topology "$topology" "${@:2}"
    printf 'status %s\nstdout: %.2000s\nstderr: %.2000s\n' "$status" "$output" "$stderr"
}

# yields FILTER EXPECTED: the last command has succeeded, and jq makes this of its output.
yields() {
    need jq
    equal "$status" 0
    equal "$(jq -c "$1" <<<"$output" | paste -s -d ' ')" "$2"
}
