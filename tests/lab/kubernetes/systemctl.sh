#!/usr/bin/env bash
# Stands in for systemd on a lab node: starts, stops and restarts the kubelet, and knows no other unit.
# The kubelet is root only in a user namespace, so it has no power over the machine's cgroups, sysctls or firewall.
set -eu

case "$*" in
    "start kubelet" | "restart kubelet" | "stop kubelet") ;;
    *) exit 4 ;;
esac

if [ -s /run/kubelet.pid ]; then
    pid=$(cat /run/kubelet.pid)
    kill -KILL "$pid" 2>/dev/null || true
    while [ -e "/proc/$pid" ]; do sleep 0.05; done
    rm /run/kubelet.pid
fi
[ "$1" != stop ] || exit 0

mapfile -t command </etc/kubelet.argv
mapfile -t variables </etc/kubelet.env
echo "$1" >>/var/log/starts
: >/var/log/kubelet.log
setsid env -i PATH=/usr/bin:/bin GOMAXPROCS=1 "${variables[@]}" setpriv --reuid 65534 --regid 65534 --clear-groups \
    unshare --user --map-root-user --mount "${command[@]}" </dev/null >/var/log/kubelet.log 2>&1 &
echo $! >/run/kubelet.pid
