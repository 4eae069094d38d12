#!/usr/bin/env bash
# Install those of the named Debian packages that are missing, and leave none of their services enabled or running.
set -euo pipefail

refuse() {
    echo "$1" >&2
    exit 1
}

# shellcheck source=/dev/null
system=$(. /etc/os-release 2>/dev/null && echo "${ID:-} ${VERSION_ID:-}") || system=$(uname -s)
[ "$system" = "debian 12" ] || refuse "The lab needs Debian 12, with root or sudo: use a virtual machine. This is $system."
[ "$(id -u)" = 0 ] || command -v sudo >/dev/null || refuse "The lab needs root: run this as root, or install sudo."

missing=()
for package in "$@"; do
    [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$(id -u)" != 0 ]; then
    echo "Using sudo to install Debian packages: ${missing[*]}"
    exec sudo "$0" "${missing[@]}"
fi
echo "Installing Debian packages: ${missing[*]}"
export PATH="$PATH:/usr/sbin:/sbin" DEBIAN_FRONTEND=noninteractive

enabling_links() {
    find /etc/systemd/system /etc/rc[2345S].d -type l ! -name 'K[0-9]*' ! -lname /dev/null 2>/dev/null | sort || true
}

policy=/usr/sbin/policy-rc.d
links_before=$(enabling_links)

restore() {
    rm -f "$policy"
    [ ! -e "$policy.nodecert" ] || mv "$policy.nodecert" "$policy"
    comm -13 <(echo "$links_before") <(enabling_links) | while read -r link; do
        case $link in
            /etc/rc*) update-rc.d "$(basename "$link" | cut -c 4-)" disable >/dev/null 2>&1 || rm -f "$link" ;;
            *) rm -f "$link" ;;
        esac
    done
}

# Debian starts a service as it installs it, unless this policy says no.
[ ! -e "$policy" ] || mv --no-clobber "$policy" "$policy.nodecert"
trap restore EXIT
printf '#!/bin/sh\nexit 101\n' >"$policy"
chmod 755 "$policy"

apt-get update -qq
apt-get install -qq --no-install-recommends --no-remove -o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null
