#!/usr/bin/env bash
# What every runme.sh calls: run the pytest files of the target in the working directory, inside the sandbox.
set -euo pipefail

target=$(basename "$PWD")
# ansible-test runs a copy of the target from under tests/output.
root=${PWD%%/tests/output/*}
cd "${root%/tests/integration/*}"
# The suite runs ansible-test in a copy of the collection, whose .venv links to the checkout that holds the tools.
[ ! -L .venv ] || cd "$(dirname "$(readlink .venv)")"

if [ ! -x .venv/bin/pytest ]; then
    echo "The lab is not installed. Run \`make test-setup\` in the collection's folder first." >&2
    exit 1
fi

results=${JUNIT_OUTPUT_DIR:-$PWD/.build}/$target.xml
mkdir -p "$(dirname "$results")"

# The tests run Ansible as a user would, without ansible-test's settings and wrappers.
unset "${!ANSIBLE_@}" PYTHONPATH
export PATH="$PWD/.venv/bin:/usr/local/bin:/usr/bin:/bin:$PWD/.tools/chrony/usr/sbin:$PWD/.tools/chrony/usr/bin"

selection=()
[ -n "${NODECERT_THOROUGH:-}" ] || selection=(-m "not thorough")

# The scratch folder of a failed run is kept, for its logs.
scratch=$(mktemp -d /tmp/nodecert-XXXX)
chmod 755 "$scratch"
tests/lab/sandbox.sh .venv/bin/pytest "tests/integration/targets/$target" -q -p no:cacheprovider --durations 5 \
    --basetemp "$scratch/t" --junit-xml "$results" "${selection[@]}"
tests/lab/sandbox.sh rm -rf "$scratch"
