#!/usr/bin/env bash
# Process 1 of a lab node, in new mount, pid and UTS namespaces: box.sh FOLDER HOSTNAME KUBELET RUNTIME_FOLDER
# The node gets an /etc, /var/lib and /run of its own, so its kubelet and its files lie where a real node has them.
set -eu
folder=$1

hostname "$2"
mount -t tmpfs -o mode=1777 none /run
mkdir /run/cri
mount --bind "$4" /run/cri
mount --bind "$3" "$folder/bin/kubelet"
mount --rbind "$folder/bin" /usr/local/bin
mount --bind "$folder/var/lib" /var/lib
mount --bind "$folder/var/log" /var/log
# The machine's own Puppet is not the node's, and without a configuration it would be taken to call the host puppet.
for hidden in /usr/lib/ruby /opt/puppetlabs; do
    [ ! -d "$hidden" ] || mount -t tmpfs none "$hidden"
done
mount --bind -o ro /proc/sys /proc/sys
mount --bind "$folder/etc" /etc

: >"$folder/up"
# While it waits, the shell reaps the kubelets that end.
sleep infinity &
wait
