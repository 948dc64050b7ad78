# What the tests of `muster doctor` load, after helpers.
# shellcheck disable=SC2034,SC2154 # helpers read and set these

# Runs it under a time limit, behind any words in $BEHIND, and sets status, output and stderr.
doctor() {
    # shellcheck disable=SC2086 # they are words
    run --separate-stderr timeout -k 2 60 ${BEHIND:-} muster doctor "$@" 3>&-
    printf 'status %s\nstdout: %.3000s\nstderr: %.2000s\n' "$status" "$output" "$stderr"
}

is_clean() {
    equal "$status" 0
    contains "$output" "$1 of $1 host"
    contains "$output" "no problem, no warning"
}

# finds 'LEVEL on HOSTS (CHECK)' TEXT FIX: one line has the first two, and the next the third.
finds() {
    local finding
    finding=$(grep -F -A 1 "$1: " <<<"$output" | grep -F -A 1 -- "$2") || :
    contains "$finding" "$2"
    contains "$(tail -n 1 <<<"$finding")" "    fix: "
    contains "$(tail -n 1 <<<"$finding")" "$3"
}

# totals STATUS 'N problems, N warnings'
totals() {
    equal "$status ${output##*examined: }" "$1 $2"
}

# Builds ./app, which needs lib/libneeded.so. Either would leave the file `ran` if it did.
build_app() {
    need gcc
    mkdir -p lib
    echo 'int creat(const char *, int);
        __attribute__((constructor)) void needed(void) { creat("'"$PWD"'/ran", 0600); }' >needed.c
    gcc -shared -fPIC -o lib/libneeded.so needed.c "$@"
    echo 'void needed(void); int main(void) { needed(); }' | gcc -x c -o app - -Llib -lneeded
}
