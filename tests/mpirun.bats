#!/usr/bin/env bats
# mpirun and mpiexec on one machine.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers
load pool
load mpirun

# means 'COMMAND LINE' 'WHAT FOLLOWS --conventions='
means() {
    local words
    read -r -a words <<<"$1"
    must "${words[0]}" --explain "${words[@]:1}"
    equal "${output//\'/}" "muster run --conventions=$2"
}

# refuses 'COMMAND LINE' STATUS MESSAGE
refuses() {
    # shellcheck disable=SC2086 # the command is words
    try $1
    failed "$2" "$3"
}

@test "options come to a line of muster run" {
    means "mpirun -np 4 --allow-run-as-root --oversubscribe true -np 2 --mca" \
        "openmpi --fill=slots --ntasks=4 true -np 2 --mca"
    means "mpirun -N 2 -H a,b:3 -H a true" \
        "openmpi --hosts=a:1,b:3,a:1 --fill=slots --ntasks-per-node=2 true"
    means "mpirun --map-by=ppr:2:socket:pe=4 --report-bindings true" \
        "openmpi --cpu-bind=cores,verbose --cpu-map=sockets:2 --fill=slots --cpus-per-task=4 true"
    means "mpirun --cpu-list 0,2 --bind-to cpu-list:ordered true" \
        "openmpi --core-list=0,2 --cpu-bind=cores --cpu-map=cores --distribution=block:cyclic --fill=slots true"
    means "mpirun --mca plm_rsh_args -p22 --mca hwloc_base_binding_policy none --prtemca a b true" \
        "openmpi --cpu-bind=none --fill=slots --rsh=ssh -p22 --env=PRTE_MCA_a=b true"
    means "mpirun --with-ft ulfm -s --timeout 5 true" \
        "openmpi --keep-going --fill=slots --time=5s --stage true"
    means "mpiexec -n 1 -host a true : -n 3 -host b,c true" \
        "hydra --hosts=a:1,b:1,c:1,b:1 --distribution=arbitrary --ntasks=1 true : --ntasks=3 true"
    means "mpiexec -launcher rsh -membind bind:0,2 -gpus-per-proc 1 true" \
        "hydra --gpus-per-task=1 --mem-bind=mask_mem:0x5 --fill=laps --rsh=rsh true"
    means "mpiexec --ppn 2 --depth 2 --cpu-bind list:0-1:2-3 --env A=1 true" \
        "hydra --cpu-bind=mask_cpu:0x3,0xc --hint=multithread --fill=laps --ntasks-per-node=2 --cpus-per-task=2 --env=A=1 true"
    PRTE_MCA_rmaps_default_mapping_policy=node means "mpirun true" "openmpi --distribution=cyclic true"
    HYDRA_HOST_FILE=hosts HYDRA_BINDING=core means "mpiexec -host a -bind-to none true" \
        "hydra --cpu-bind=none --hosts=a:1 --fill=laps true"
}

@test "the line of --explain runs as the command does" {
    must mpirun --explain -n 2 -x "A=it's, \$HOME" --tag-output printenv A
    run bash -c "$output"
    printed "[1,0]<stdout>: it's, \$HOME|[1,1]<stdout>: it's, \$HOME"
}

@test "what cannot be honoured is refused by name" {
    refuses "mpirun --timestamp-output true" 1 "--timestamp-output: not supported"
    refuses "mpiexec -soft 1:4 true" 255 "-soft: not supported"
    refuses "mpirun --nonsense true" 1 "unknown option --nonsense"
    refuses "mpirun --map-by socket:span true" 1 "--map-by: 'span' is not supported"
    refuses "mpirun --map-by ppr:2 true" 1 "ppr:2:socket"
    refuses "mpirun --map-by core --rank-by socket true" 1 "the same level"
    refuses "mpiexec -bind-to socket:2 true" 255 "'2' is not supported after socket"
    refuses "mpirun --cpu-list 2,0 --bind-to cpu-list:ordered true" 1 "rising order"
    refuses "mpiexec -prepend-pattern %t true" 255 "%t is not supported"
    refuses "mpirun -n 0 true" 1 "-n: "
    refuses "mpirun --mca btl" 1 "needs KEY VALUE"
    refuses "mpiexec -genv A=1" 255 "no program to run"
    refuses "mpirun true :" 1 "no program follows"
    refuses "mpirun true : -H a true" 1 "or for each"
    refuses "mpirun --nooversubscribe -H localhost:2 -n 3 true" 1 "room for 2"
    HWLOC_SYNTHETIC='core:2 pu:1' refuses "mpirun --bind-to l3cache true" 1 "no L3 cache"
}

@test "the manual names every option" {
    local option manual
    manual=$(sed 's/ Fl / -/g; s/^\.Fl /-/' "$MUSTER_SOURCE/man/muster-mpirun.1")
    must mpirun -h
    while read -r option; do
        grep -qE -- "${option/#--/-}([^a-z-]|\$)" <<<"$manual" || equal "$option" "in the manual"
    done < <(sed -n 's/^  -/-/p' <<<"$output" | sed 's/  .*//' | grep -oE -- '(^| )--?[a-zA-Z][a-z-]*')
}

@test "options, then the library, then the name decide whose defaults apply" {
    local library manner
    export HWLOC_SYNTHETIC='core:3 pu:1'
    PATH=$(muster env --folder):$PATH
    equal "$(OMP_NUM_THREADS=2 mpirun printenv MUSTER_SIZE | xargs)" "3 3 3"
    equal "$(mpiexec printenv MUSTER_SIZE)" 1
    equal "$(mpirun -genv A 1 printenv MUSTER_SIZE)" 1
    equal "$(MUSTER_MPIRUN=openmpi mpiexec -genv A 1 printenv MUSTER_SIZE | xargs)" "3 3 3"
    contains "$(mpirun --version)" "mpirun (Open MPI) 5."
    contains "$(mpiexec --version)" "HYDRA"
    contains "$(mpiexec -V)" "Muster"
    unset HWLOC_SYNTHETIC
    for library in openmpi4 mpich4 openmpi5 mpich5; do
        mpi_program $library world
        [[ $library == open* ]] && manner=openmpi || manner=hydra
        contains "$(mpirun --explain world)" "=$manner "
        contains "$(mpiexec --explain env ./world)" "=$manner "
        must mpiexec -n 2 world 2
        equal "$output" "world of 2"
    done
}

@test "a file of programs is read as people save it" {
    mkdir 'a folder'
    printf '\xef\xbb\xbf# two\r\n\r\n-genv A "1 2"\r\n -n 2 \\\r\n printenv A # first\r\n' >programs
    printf -- "-wdir 'a folder'  sh -c 'basename \"\$PWD\"'" >>programs
    must mpiexec -configfile programs
    printed "1 2|1 2|a folder"
    printf 'true\n-n x true\n' >programs
    refuses "mpirun --app programs" 1 "programs:2: -n"
    echo "--app programs" >programs
    refuses "mpirun --app programs" 1 "cannot name another"
    refuses "mpirun --app programs true" 1 "cannot go with"
}

@test "programs are found, and output goes to files" {
    mkdir bin
    script bin/talk 'echo "out $rank"; echo "err $rank" >&2'
    must mpirun -n 2 -path bin --output-filename 100% talk
    equal "$(cat 100%/1/rank.{0,1}/std{out,err} | xargs)" "out 0 err 0 out 1 err 1"
    must mpiexec -n 2 -wdir bin -outfile-pattern o.%r -errfile-pattern e.%r talk
    equal "$(cat o.1 e.0 | xargs)" "out 1 err 0"
}

@test "CMake's FindMPI and CTest use it" {
    need cmake
    need mpicc.openmpi
    cat >CMakeLists.txt <<CMAKE
cmake_minimum_required(VERSION 3.10)
project(world C)
find_package(MPI REQUIRED)
add_executable(world "$MUSTER_SOURCE/tests/programs/world.c")
target_link_libraries(world MPI::MPI_C)
enable_testing()
add_test(NAME world COMMAND \${MPIEXEC_EXECUTABLE} \${MPIEXEC_NUMPROC_FLAG} 3 \${MPIEXEC_PREFLAGS}
    \$<TARGET_FILE:world> \${MPIEXEC_POSTFLAGS} 3)
CMAKE
    PATH=$(muster env --folder):$PATH
    env -u CFLAGS -u LDFLAGS -u MAKEFLAGS timeout -k 2 50 sh -c 'cmake -B out . && cmake --build out'
    run timeout -k 2 30 ctest --test-dir out -V 3>&-
    equal "$status" 0
    contains "$output" "compat/mpiexec"
    contains "$output" "world of 3"
}
