#!/usr/bin/env bats
# The short form of tests/storm.
# testbed: 7 with-site

load helpers
load site

@test "no job is lost or run twice, and nothing is given out twice, while all parts of a site fail" {
    PATH=$PATH:$(pg_config --bindir 2>/dev/null || :) need initdb postgresql
    need openssl
    "$MUSTER_SOURCE/tests/storm" 12 1 3>&-
}
