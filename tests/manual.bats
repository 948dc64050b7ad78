#!/usr/bin/env bats
# Holds the man pages to the option tables, and to the variables that the code names.
# sanitizers: no

load helpers

PAGES=("$MUSTER_SOURCE"/man/*.[1-8])
TABLES=$BATS_FILE_TMPDIR/tables # COMMAND<tab>OPTION<tab>VARIABLES
NAMES=$BATS_FILE_TMPDIR/names   # PAGE WORD, for each word in a name or a synopsis

setup_file() {
    local daemon
    muster complete --list >"$TABLES"
    for daemon in musterd muster-warden; do
        $daemon --help | grep -oP '^ {2,6}\K-.*?(?=  |=|$)' | tr -d , | tr ' ' '\n' | sed "s/^/$daemon\t/"
    done >>"$TABLES"
    awk '/^\.Sh/ { section = $2 } section ~ /NAME|SYNOPSIS/ && /^\.(Nm|Cm)/ {
        for (i = 2; i <= NF; i++) print FILENAME, $i }' "${PAGES[@]}" >"$NAMES"
}

# marked MACRO: the words that this macro marks in the pages on stdin.
marked() {
    awk -v macro="$1" '/^\./ {
        sub(/^\./, "")
        gsub(/\\&/, "")
        for (i = 1; i <= NF; i++)
            if ($i ~ /^(Ar|Cm|Dq|Ev|Fl|It|Li|Nm|No|Ns|Oc|Oo|Op|Pa|Pq|Ql|Sq|Sy|Ta|Xc|Xo|Xr)$/)
                current = $i
            else if (current == macro && $i ~ /[A-Za-z0-9]/)
                print (macro == "Fl" ? "-" : "") $i
        current = ""
    }' | sort -u
}

# The pages whose name or synopsis has a command's first word.
pages_of() {
    local words=${1#muster }
    awk -v word="${words%% *}" '($2 == word || $2 == "muster-" word) && !seen[$1]++ { print $1 }' "$NAMES"
}

options_of() {
    awk -F '\t' -v command="$1" '($1 == command || index($1, command " ") == 1) && $2 { print $2 }' "$TABLES" | sort -u
}

is_dialect() {
    [[ -L $MUSTER_BUILD/libexec/muster/compat/${1#muster } ]]
}

# Commands with a table of their own, and not their subcommands.
commands() {
    cut -f 1 "$TABLES" | grep -vx muster | cut -d ' ' -f 1,2 | sort -u
}

# Some dialects take one dash or two, and _ for -.
spelling() {
    sed 's/^-*//; s/_/-/g' | sort -u
}

@test "every command and subcommand is in a synopsis or a heading" {
    local command pages
    while read -r command; do
        mapfile -t pages < <(pages_of "$command")
        grep -hE '^\.(Nm|Cm|Ss|It|Op)' /dev/null "${pages[@]}" | grep -qw "${command##* }" || echo "$command"
    done < <(cut -f 1 "$TABLES" | uniq) >missing
    equal "$(<missing)" ""
    contains "$(commands)" "muster srun"
}

@test "every option is in its command's page, or is one of run's" {
    local command pages
    while read -r command; do
        mapfile -t pages < <(pages_of "$command")
        {
            cat /dev/null "${pages[@]}" | marked Fl
            [[ $command == 'muster run' ]] || is_dialect "$command" || options_of 'muster run'
            printf '%s\n' -h --help -V --version
        } | spelling >described
        options_of "$command" | spelling | comm -23 - described | xargs -r echo "$command:"
    done < <(commands) >missing
    equal "$(<missing)" ""
    contains "$(options_of 'muster srun')" --x11 # refused ones count
}

@test "every option that a page describes is in the table of one of its commands" {
    local command page
    while read -r command; do
        for page in $(pages_of "$command"); do
            options_of "$command" >>"${page##*/}"
        done
    done < <(commands)
    for page in "${PAGES[@]}"; do
        touch "${page##*/}"
        sed -n '/^\.It Fl/p; /^\.Ss \(Accepted\|Refused\)/,/^\.S[sh] [^AR]/p' "$page" | marked Fl | spelling |
            comm -23 - <(spelling <"${page##*/}") | sed "s|^|${page##*/} describes |"
        marked Fl <"$page" | spelling | comm -23 - <(cut -f 2 "$TABLES" | spelling) | sed "s|^|${page##*/} names |"
    done >unknown
    equal "$(<unknown)" ""
}

@test "every variable that gives a dialect's option a default is in its page" {
    local command variable pages
    while read -r command; do
        mapfile -t pages < <(pages_of "$command")
        cat /dev/null "${pages[@]}" | marked Ev >described
        awk -F '\t' -v command="$command" '$1 == command { print $3 }' "$TABLES" | tr -s ' *' '\n' |
            sort -u | while read -r variable; do
            # A page may give the prefix once, and POE's variables are named after its flags.
            [[ ! $variable || $variable == MP_* ]] ||
                grep -qxE "([A-Z]+_)?$variable|${variable#*_}" described || echo "$command: $variable"
        done
    done < <(commands) >missing
    equal "$(<missing)" ""
}

@test "the code and the pages name the same MUSTER_ variables" {
    (cd "$MUSTER_SOURCE" && grep -rhoP --include '*.[ch]' '"\KMUSTER_[A-Z_]*[A-Z](?=["=])' \
        alloc base launcher pmix-server pool rdma topo) | sort -u >coded
    cat "${PAGES[@]}" | grep -oE '\bMUSTER_[A-Z_]*[A-Z]\b' | sort -u >described
    contains "$(<coded)" MUSTER_RSH
    diff coded described
}

@test "every page is installed, and every page that one refers to exists" {
    local page
    for page in "${PAGES[@]}"; do
        grep -qF "man/${page##*/}" "$MUSTER_BUILD/Makefile"
    done
    while read -r page; do
        ls "$MUSTER_SOURCE/man/$page"
    done < <(grep -hoP 'Xr \Kmuster\S* \d' "${PAGES[@]}" | tr ' ' . | sort -u)
}
