#!/usr/bin/env bash
# PostgreSQL with pgvector, and a Chroma server, on loopback, for tests and benchmarks.
#
#   eval "$(scripts/services.sh start)"    # sets TEST_DATABASE_URL and TEST_CHROMA_URL
#   scripts/services.sh restart-postgres
#   scripts/services.sh stop
#
# PostgreSQL comes from conda-forge, through micromamba, unless POSTGRES_BIN names a folder of its programs.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
# Outside the project, because PostgreSQL refuses to run as root and another user may not be able to enter it.
home=${TMPDIR:-/tmp}/pengenuity-services-$(id -u)
bin=${POSTGRES_BIN:-$home/programs/bin}

free_port() {
    "$project/.venv/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

as_postgres() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

postgres() {
    as_postgres "$bin/pg_ctl" --pgdata "$home/data/postgres" --log "$home/data/postgres.log" --mode fast --wait "$@" >&2
}

stop() {
    if [ -f "$home/data/postgres/postmaster.pid" ] && postgres status 2>/dev/null; then postgres stop; fi
    if [ -f "$home/chroma.pid" ] && grep -qs chroma "/proc/$(cat "$home/chroma.pid")/cmdline"; then
        kill "$(cat "$home/chroma.pid")"
    fi
    rm -rf "$home/data" "$home/chroma" "$home/chroma.pid"
}

start() {
    stop
    mkdir -p "$home/data"
    if [ ! -x "$bin/postgres" ]; then
        micromamba create --quiet --yes --prefix "$home/programs" --channel conda-forge postgresql pgvector >&2
    fi
    if [ "$(id -u)" = 0 ]; then chown nobody "$home/data"; fi
    local postgres_port chroma_port
    postgres_port=$(free_port)
    as_postgres "$bin/initdb" --pgdata "$home/data/postgres" --username postgres --auth trust --encoding UTF8 \
        --locale C >/dev/null
    postgres start --options "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 -p $postgres_port"

    chroma_port=$(free_port)
    "$project/.venv/bin/chroma" run --path "$home/chroma" --host 127.0.0.1 --port "$chroma_port" >"$home/chroma.log" 2>&1 &
    echo $! >"$home/chroma.pid"
    for _ in $(seq 300); do
        if (exec 3<>"/dev/tcp/127.0.0.1/$chroma_port") 2>/dev/null; then break; fi
        sleep 0.1
    done
    echo "export TEST_DATABASE_URL=postgresql://postgres@127.0.0.1:$postgres_port/postgres"
    echo "export TEST_CHROMA_URL=http://127.0.0.1:$chroma_port"
}

case ${1:-} in
    start) start ;;
    stop) stop ;;
    restart-postgres) postgres restart ;;
    *) echo "usage: $0 start | restart-postgres | stop" >&2 && exit 2 ;;
esac
