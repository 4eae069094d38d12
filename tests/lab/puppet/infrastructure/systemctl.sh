#!/bin/sh
# Stands in for systemd. It does what Debian's units of puppetserver and puppetdb do, for the units in ../units.
PATH=/usr/sbin:/usr/bin
unit="$(dirname "$0")/../units/${2%.service}"
[ -x "$unit/start" ] || exit 1

runs() {
    [ -f "$unit/pid" ] && grep -qs '^State:.[^Z]' "/proc/$(cat "$unit/pid")/status"
}

await() {
    until grep -qs '^1' "$unit/starts"; do
        runs || { echo "Job for $(basename "$unit").service failed." >&2; exit 1; }
        sleep 0.1
    done
}

start() {
    printf 0 >"$unit/starts"
    env -i PATH=$PATH HOME="$unit" LC_ALL=C.UTF-8 "$unit/start" >>"$unit/log" 2>&1 </dev/null &
    echo $! >"$unit/pid"
    await
}

stop() {
    while runs; do
        kill -KILL "$(cat "$unit/pid")"
        sleep 0.1
    done
}

[ "$1" = cat ] || [ "$1" = is-active ] || echo "$1 $(date +%s.%N)" >>"$unit/journal"
case $1 in
cat | reset-failed) ;;
is-active) runs ;;
start) runs || start ;;
stop) stop ;;
restart) stop && start ;;
reload-or-restart)
    if runs; then
        printf 0 >"$unit/starts"
        kill -HUP "$(cat "$unit/pid")"
        await
    else
        start
    fi
    ;;
*) exit 1 ;;
esac
status=$?
[ "$1" = cat ] || [ "$1" = is-active ] || echo "done $(date +%s.%N)" >>"$unit/journal"
exit $status
