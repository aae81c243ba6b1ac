# Starts a PostgreSQL server on a socket in this folder, loads a table, queries it and stops.
if [ "$(id -u)" = 0 ]; then # The server is for an ordinary user.
    exec setpriv --reuid=65534 --regid=65534 --clear-groups bash -euo pipefail "$0"
fi
export PGDATA=$PWD/data PGHOST=$PWD PGUSER=test PGDATABASE=postgres
initdb --auth=trust --username=test >/dev/null
pg_ctl -s -l server.log -o "-k '$PGHOST' -c listen_addresses=" start
trap 'pg_ctl -s stop' EXIT
pgbench -q --initialize --scale=8
pgbench --select-only --client=2 --transactions=25000
psql -v ON_ERROR_STOP=1 -c 'SELECT bid, count(DISTINCT md5(aid::text)) FROM pgbench_accounts GROUP BY bid'
