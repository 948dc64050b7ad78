# A PostgreSQL server on n2, for the tests of a site. It is loaded after site.
# shellcheck shell=bash disable=SC2034 # the tests read what is set here

SERVER=${SITE_DIR:-}/postgres
PATH=$PATH:$(pg_config --bindir 2>/dev/null || :)
DATABASE=('[database]' 'Host = n2' 'User = muster' "PasswordFile = $SERVER/password")

# carol runs the server.
server() {
    as carol@n2 env -u TEST_MARK pg_ctl -s -D "$SERVER/data" -l "$SERVER/data/log" "$@" 3>&-
}

sql() {
    psql -qAtX -v ON_ERROR_STOP=1 -h "$SERVER/data" -U "${ROLE:-carol}" -d "${2:-muster}" -c "$1"
}

gives() {
    [[ $(sql "$1" 2>&1) == "$2" ]]
}

# It takes initdb and openssl, and leaves an empty database.
start_server() {
    if [[ ! -e $SERVER ]]; then
        install -d -o carol "$SERVER/data"
        install -m 600 -o muster <(printf "it's secret\r\n") "$SERVER/password"
        as carol initdb -N -E UTF8 --auth-local trust --auth-host scram-sha-256 "$SERVER/data" >/dev/null
        as carol openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=n2 \
            -keyout "$SERVER/data/server.key" -out "$SERVER/data/server.crt" 2>/dev/null
        install -m 644 "$SERVER/data/server.crt" "$SERVER"
        printf '%s\n' "listen_addresses = 'n2'" "unix_socket_directories = '$SERVER/data'" 'ssl = on' \
            >>"$SERVER/data/postgresql.conf"
        echo 'hostssl all all samenet scram-sha-256' >>"$SERVER/data/pg_hba.conf"
    fi
    server start
    sql 'DROP DATABASE IF EXISTS muster' postgres
    sql 'DROP ROLE IF EXISTS muster' postgres
    sql "CREATE ROLE muster LOGIN PASSWORD 'it''s secret'" postgres
    sql 'CREATE DATABASE muster OWNER muster' postgres
}

all_is_sent() {
    await_site "$1" '.database | .up and .unsent == 0'
}
