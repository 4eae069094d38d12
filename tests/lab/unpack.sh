#!/usr/bin/env bash
# Unpack packages of another Debian suite, with all that they need, as a root folder: unpack.sh FOLDER SUITE PACKAGE...
# Nothing is installed and no package's script runs. The packages come from the mirror that this machine's apt uses.
set -euo pipefail
umask 022

root=$(realpath --canonicalize-missing "$1")
suite=$2
shift 2
echo "Unpacking into ${root#"$PWD"/} from Debian $suite: $*"

mirrors() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages'
}

if [ -z "$(mirrors)" ]; then
    if [ "$(id -u)" = 0 ]; then apt-get update -qq; else sudo apt-get update -qq; fi
fi
mirror=$(mirrors | sed -n 1p)
[ -n "$mirror" ] || { echo "apt on this machine has no Debian mirror among its sources." >&2; exit 1; }

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists/partial,cache/archives/partial,empty}
touch "$state/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
# Read last, so that the machine's hooks, which work on its own cache, are dropped.
cat >"$state/apt.conf" <<EOF
Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/empty"; PreferencesParts "$state/empty"; };
Dir::State { Lists "$state/lists"; status "$state/status"; extended_states "$state/extended_states"; };
Dir::Cache "$state/cache";
APT::Sandbox::User "$(id -un)";
APT::Default-Release "";
Acquire { Languages "none"; Retries "3"; };
#clear APT::Update;
EOF

apt-get --config-file "$state/apt.conf" update -qq --error-on=any
# Packages do not name the essential ones that they need. Ansible needs Python.
apt-get --config-file "$state/apt.conf" install -qq --download-only --no-install-recommends "$@" \
    bash coreutils dash grep hostname libc-bin mawk procps python3 sed >/dev/null

rm -rf "$root"
mkdir -p "$root"/{dev,proc,root,run,sys,tmp}
for folder in bin sbin lib lib64; do
    mkdir -p "$root/usr/$folder"
    ln -s "usr/$folder" "$root/$folder"
done
for package in "$state"/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --directory "$root" --keep-directory-symlink \
        --no-same-owner --no-same-permissions --exclude ./usr/share/doc --exclude ./usr/share/man --exclude ./usr/share/locale
done
