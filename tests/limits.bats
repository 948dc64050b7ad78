#!/usr/bin/env bats
# The limits that the manual states, each under a cap on memory and time.
# shellcheck disable=SC2016,SC2154 # a row's own shell expands it; bats sets stderr

load helpers
load pool
export MUSTER_RSH=/bin/false # the hosts here are made up

# repeat COUNT [CHARACTER]
repeat() {
    head -c "$1" /dev/zero | tr '\0' "${2:-x}"
}

# padded BYTES TEXT: writes ./file, with spaces behind the text.
padded() {
    { printf %b "$2" && repeat "$1" ' '; } | head -c "$1" >file
}

configure() {
    cat >"$MUSTER_POOL/pool.ini" && muster pool reload
}

# AddressSanitizer cannot live under a limit on address space, and has one of its own.
capped() (
    export -f repeat padded configure
    export n=$1 ASAN_OPTIONS=${ASAN_OPTIONS:-}:hard_rss_limit_mb=4096
    [[ $(ldd "$MUSTER_BUILD/muster") == *lib[at]san* ]] || ulimit -v $((1 << 20))
    timeout -k 2 60 bash -c "$2" >/dev/null 3>&-
)

# Reads rows of LIMIT|REFUSAL|CODE. The code must work with n at the limit, unless that has a `!`
# for being costly, and be refused with n one past it.
hold_to_limits() {
    local limit refusal code
    while IFS='|' read -r -u 4 limit refusal code; do
        echo "$limit: $code"
        [[ $limit == *! ]] || capped $((limit)) "$code"
        run --separate-stderr capped $((${limit%!} + 1)) "$code"
        contains "$stderr" "$refusal"
        ((status > 0 && status != 124 && status != 137))
    done 4<&0 </dev/null
}

@test "the limits of commands" {
    hold_to_limits <<'END'
16777216|to 16777216|muster srun --explain -n $n true
65535|to 65535|muster srun --explain -w a:$n true
65535!|65535|muster plan --topology 'core:1 pu:1' -O -n $n
1048576|more than 1048576 hosts|muster scontrol show hostnames "n[1-$n]"
1048576!|more than 1048576 hosts|muster run -w "n[1-$n]" true
1048576!|more than 1048576 hosts|printf 'a[1-1000]\nb[1001-%d]\n' $n >file; muster run --hostfile file true
512|too long for a host name|muster scontrol show hostnames "$(repeat $n)"
512!|too long for a host name|muster run -w "[:$(repeat 100000)]n[1-1000000]" true
512!|too long for a host name|muster run -w "n[1-1000000][1$(repeat 100000 ' ')]" true
64<<20|larger than 64 MiB|padded $n '{"ranks": [{"rank": 0, "node": "localhost"}]}'; muster run --plan file true
64<<20!|larger than 64 MiB|muster run --hostfile /dev/zero true
64<<20!|longer than 64 MiB|repeat $((n + 65536)) | muster farm
10000|more than 10000 days|muster run -t $n-0 true
18|18|muster run --label-format "%t$(repeat $((n - 2)))" true
20|20|muster srun --explain --network "$(seq -s , -f mpi%g $n)" true
65536|to 65536|MUSTER_WINDOWS=$n muster net adapters
3600!|to 3600|muster doctor --timeout $n
262144!|more than 262144 command lines|echo '* a %t' >file; muster srun -n $n --multi-prog file
32!|more than 32 MiB of command lines|echo "* a %t $(repeat 1048000)" >file; muster srun -n $n --multi-prog file
4096|more than 4096 words|seq -s ' ' $n >file; muster mpirun --explain --app file
256|more than 256 variables|seq -f '-genv V%g 1 -n 1 true' $n >file; muster mpiexec --explain -configfile file
128<<10|longer than 128 KiB|padded $n true; muster poe <file
36!|up to 36 letters|touch "$(repeat $n).ini"; musterd --cluster "$PWD/$(repeat $n).ini"
END
}

@test "the limits of a pool" {
    must pool start
    hold_to_limits <<'END'
4<<20|larger than 4 MiB|padded $n '#!/bin/sh\ntrue'; muster batch --begin tomorrow file
1000000|at most 1000000 tasks|muster batch --begin tomorrow --array 1-$n --wrap true
1024|at most 1024 bytes|muster batch --begin tomorrow -J "$(repeat $n)" --wrap true
16384|at most 16384 bytes|muster batch --begin tomorrow --comment "$(repeat $n)" --wrap true
36|at most 36 characters|echo "[partition $(repeat $n)]" | configure
2097152!|more than 2097152 nodes in all|printf '[partition p%s]\nNodes = n[1-%s]\n' a 1048576 b 1048576 c 1 | configure
END
}
