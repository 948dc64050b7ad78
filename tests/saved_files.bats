#!/usr/bin/env bats
# Every file that people write gives the same result as Windows and editors save it.
# shellcheck disable=SC2016,SC2154 # the code is expanded later; bats sets stderr

load helpers
load pool
export MUSTER_RSH=/bin/false # the hosts here are made up

# These make a variant of stdin.
crlf() { sed 's/$/\r/'; }
cr() { tr '\n' '\r'; }
marked() { printf '\xef\xbb\xbf' && crlf; }
joined() { sed 's/^/\xef\xbb\xbf/'; }
unended() { crlf | head -c -2; }
airy() { sed 's/$/\n \t\n\r/'; }
trailing() { sed 's/$/ \t/'; }
indented() { sed '/^#/!s/^/ \t\xc2\xa0/'; }
tabs() { sed '/"/!s/ /\t/g'; }
no_break() { sed '/"/!s/ /\xc2\xa0/g'; }
commented() { sed '$s/$/\n# caf\xe9\x27s/'; }

# same_result CODE EXPECTED [VARIANT TO LEAVE OUT]...: the code reads $FILE, which comes from stdin.
same_result() {
    local variant file=${FILE:-file}
    cat >clean
    for variant in cat crlf cr marked joined unended airy trailing indented tabs no_break commented; do
        [[ " ${*:3} " != *" $variant "* ]] || continue
        "$variant" <clean >"$file"
        run --separate-stderr timeout -k 2 30 bash -o pipefail -c "$1" 3>&- </dev/null
        equal "$variant $status: $output" "$variant 0: $2" || { echo "$stderr"; return 1; }
    done
    iconv -f UTF-8 -t UTF-16 clean >"$file"
    run --separate-stderr timeout -k 2 30 bash -o pipefail -c "$1" 3>&- </dev/null
    ((status > 0))
    contains "$stderr" "save it as UTF-8"
}

PLAN='muster plan --json --topology "core:4 pu:1"'
SEATS='jq -j ".ranks[] | .node, \":\", .cpus, \";\""'

@test "host files, rank files and saved plans" {
    need jq
    same_result "$PLAN --hostfile file -c 1 --cpu-bind cores | $SEATS" 'a:0;a:1;b:0;' <<<$'a slots=2\nb:1 # last'
    same_result "$PLAN --hostfile file | $SEATS" 'b:2-3;a:1;' <<<$'rank 1=a slot=1\nrank 0=b slot=2-3'
    same_result "$PLAN --plan file | $SEATS" 'a:2;' commented <<<$'{"ranks": [\n  {"rank": 0, "node": "a",\n "cpus": "2"}\n ]}'
}

@test "multi-prog, application and config files" {
    same_result 'muster srun -l -n 2 --multi-prog file | sort' $'0: a 0\n1: b c' <<<$'0 echo a %t\n* echo "b c"'
    same_result 'muster mpirun --oversubscribe --app file | sort' $'a\nb c' <<<$'-n 1 echo a\n-n 1 echo "b c"'
    same_result 'muster mpiexec -configfile file | sort' $'a\nb c' <<<$'-n 1 echo a\n-n 1 echo "b c"'
}

@test "POE's host and command files, and commands on its stdin" {
    same_result 'muster poe --explain true -procs 2 -hostfile file | grep -o "hosts=[^ ]*"' hosts=b,a \
        <<<$'! tasks\nb shared multiple\na'
    local commands=$'! tasks\necho a\necho "b c"'
    same_result 'muster poe -procs 2 -pgmmodel mpmd -cmdfile file | sort' $'a\nb c' <<<"$commands"
    same_result 'muster poe -procs 2 -pgmmodel mpmd <file | sort' $'a\nb c' cr <<<"$commands"
    cr <clean >file
    try poe -procs 2 -pgmmodel mpmd <file
    failed 255 "must end in LF or CRLF"
}

# The words of these two are the shell's, to which a no-break space is a letter.
@test "farm lists" {
    export XDG_STATE_HOME=$PWD
    same_result 'muster farm file | sort' $'a\nb c' no_break <<<$'echo a\n/bin/echo "b c"'
    same_result 'cat file | muster farm | sort' $'a\nb c' no_break <<<$'echo a\n/bin/echo "b c"'
}

@test "batch scripts" {
    local script=$'#!/bin/sh\n#SBATCH -J name\n#SBATCH -o out\necho "$MUSTER_JOB_NAME"'
    must pool start
    same_result 'rm -f out; muster batch --wait file >/dev/null && cat out' name indented <<<"$script"
    same_result 'rm -f out; muster sbatch --wait <file >/dev/null && cat out' name indented <<<"$script"
}

@test "pool.ini" {
    need jq
    must pool start
    FILE=$MUSTER_POOL/pool.ini same_result \
        'muster pool reload && muster pool status --json | jq -j ".partitions[] | select(.default) | .name, .time_limit"' \
        p90 <<<$'[partition p]\nMax Time = \xe2\x80\x9c1:30\xe2\x80\x9d\nDefault = yes ; usual'
}
