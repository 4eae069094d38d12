#!/usr/bin/env bash
# Run a command where it can do no harm: loopback is the only network, the clock cannot be set,
# mounts are private, and every process ends with the command, also on Ctrl-C.
set -euo pipefail

if [ -n "${NODECERT_SANDBOX:-}" ]; then
    exec "$@"
fi
if [ "$(id -u)" != 0 ]; then
    exec sudo --preserve-env env "PATH=$PATH" "PYTHONPATH=${PYTHONPATH:-}" PYTHONDONTWRITEBYTECODE=1 "$0" "$@"
fi

export NODECERT_SANDBOX=1 PATH="$PATH:/usr/sbin:/sbin"
# An empty /run hides the sockets of the real chronyd and systemd.
# The shell stays as process 1 to reap orphans, such as SSH control masters.
exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc \
    setpriv --bounding-set -sys_time --inh-caps -sys_time \
    bash -c 'ip link set lo up && mount -t tmpfs none /run && "$@"; exit $?' sandbox "$@"
