#!/usr/bin/env bats
# `muster doctor` on this machine.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # scripts expand their own variables; helpers set others

load helpers
load doctor

@test "a healthy machine has no problem, under one name or two, and nothing is left" {
    doctor
    equal "$status" 0
    contains "$output" "1 of 1 host examined: no problem"
    doctor --json --hosts localhost,127.0.0.1 --rsh "$(rsh_to_here)" true
    yields '[.hosts, .examined, .problems, (.passed | index("libraries") > 0)]' \
        '["localhost,127.0.0.1",2,0,true]'
    lacks "$output" addresses
    no_process_is_left
}

rsh_to_here() {
    printf '#!/bin/sh\nshift\nexec sh -c "$*"\n' >rsh
    chmod +x rsh
    echo "$PWD/rsh"
}

@test "bad usage is Muster's own error" {
    doctor --timeout 0
    failed 125 "from 2 to 3600 seconds"
    doctor --hostfile absent
    failed 125 absent
    doctor -p big
    failed 125 "need a pool"
}

@test "it names each MPI library and its wire-up, behind a wrapper too" {
    mpi_program openmpi4 world
    doctor env A=1 ./world
    equal "$status" 0
    [[ $output == *"./world uses Open MPI (/"*"libmpi.so.40), wired up by PMIx "[4-9].* ]]
    mpi_program mpich4 world
    doctor ./world
    [[ $output == *"./world uses MPICH"*"wired up by PMI,"* ]]
    MUSTER_LIBPMIX=$PWD/absent.so doctor ./world
    finds "(wire-up)" "cannot load libpmix" "set MUSTER_LIBPMIX"
    equal "$status" 1
}

@test "a program that cannot start is a problem just where the launch fails" {
    echo true >bare
    printf '#!/bin/sh\r\n' >dos
    echo '#!/no/shell' >orphan
    echo '#!/usr/bin/env no-such-shell' >stray
    cp /bin/true foreign
    printf '\053' | dd of=foreign bs=1 seek=18 conv=notrunc status=none
    chmod +x bare dos orphan stray
    touch locked
    while IFS='|' read -r program text fix; do
        doctor "$program" </dev/null
        finds "(program)" "$text" "$fix"
        equal "$status" 1
        launch -n 1 "$program" </dev/null
        ((status >= 126))
    done <<'CASES'
./absent|cannot run ./absent: No such file|--stage
./locked|Permission denied|chmod +x
dos|cannot run dos|write ./dos
./bare|without a #! line|#!/bin/sh
./dos|carriage return|dos2unix
./orphan|interpreter /no/shell|install
./stray|interpreter no-such-shell|install
./foreign|another kind of processor|build it
CASES
}

@test "missing and outdated libraries are found, and nothing of the program runs" {
    echo 'NEW { global: needed; };' >versions
    build_app -Wl,--version-script=versions
    LD_LIBRARY_PATH=lib doctor ./app
    equal "$status" 0
    doctor ./app
    finds "(libraries)" "libneeded.so: cannot open" LD_LIBRARY_PATH
    equal "$status" 1
    printf '#!/bin/sh\ntouch ran\nLD_LIBRARY_PATH=lib ./app\n' >wrapper
    chmod +x wrapper
    doctor ./wrapper
    equal "$status" 0
    sed -i s/NEW/OLD/ versions
    gcc -shared -fPIC -o lib/libneeded.so needed.c -Wl,--version-script=versions
    LD_LIBRARY_PATH=lib doctor ./app
    finds "(libraries)" "version \`NEW' not found" "oldest libraries"
    echo 'int main(void) {}' | gcc -static -x c -o static - needed.c
    doctor ./static
    equal "$status" 0
    echo 'int main(void) {}' | gcc -x c -o lost - -Wl,--dynamic-linker=/no/ld.so
    doctor ./lost
    finds "(program)" "interpreter /no/ld.so" install
    [[ ! -e ran ]]
}

@test "libraries beside a program are found through a link to it" {
    build_app -Wl,-soname,libmpi.so.99
    mv lib/libneeded.so lib/libmpi.so.99
    echo 'void needed(void); int main(void) { needed(); }' |
        gcc -x c -o lib/app - -Llib -l:libmpi.so.99 -Wl,-rpath,'$ORIGIN'
    ln -s lib/app link
    doctor ./link
    equal "$status" 0
    contains "$output" "./link uses Open MPI"
}

@test "a check that hangs is named, hides no other, and is killed" {
    build_app
    rm lib/libneeded.so
    mkfifo lib/libneeded.so
    TMPDIR=/no/tmp LD_LIBRARY_PATH=lib doctor --timeout 4 ./app
    finds "(program)" "looking at the program and its libraries hangs" "mount"
    finds "(directory)" "cannot write to TMPDIR, /no/tmp" "unset TMPDIR"
    eventually no_process_is_left
}

@test "names stay text, in JSON and on a terminal" {
    doctor --json $'./caf\xc3\xa9 "%s" \e[2J'
    equal "$(jq -r '.findings[0].text' <<<"$output")" \
        $'cannot run ./caf\xc3\xa9 "%s" ?[2J: No such file or directory'
    doctor --json $'./\xff'
    equal "$(jq .problems <<<"$output")" 1
}

@test "a signal ends it at once, with nothing left" {
    printf '#!/bin/sh\ntouch called\nexec sleep 100\n' >rsh
    chmod +x rsh
    muster doctor --rsh ./rsh --hosts localhost,far >out 2>err 3>&- &
    launcher=$!
    eventually test -e called
    kill -TERM "$launcher"
    PATIENCE=10 await_launcher
    equal "$status" 143
    eventually no_process_is_left
}
