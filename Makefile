# Each command sets up what it needs on Debian 12, as root or with sudo.

PYTHON ?= /usr/bin/python3
BIN := .venv/bin
PIP := $(BIN)/pip --quiet --disable-pip-version-check
SANDBOX := tests/lab/sandbox.sh

export PYTHONPATH := $(CURDIR)/tests:$(CURDIR)/playbooks/collections
export PATH := $(PATH):$(CURDIR)/.tools/chrony/usr/sbin:$(CURDIR)/.tools/chrony/usr/bin

BASE_PACKAGES := ca-certificates git iproute2 python3-venv
LAB_PACKAGES := $(BASE_PACKAGES) default-jre-headless libfaketime openssh-client openssl procps puppet-agent \
	puppetserver sshpass
TIME_LIBRARIES := libbsd0 libcap2 libedit2 libgnutls30 libnettle8 libseccomp2 libsystemd-shared
TEST_PACKAGES := $(LAB_PACKAGES) $(TIME_LIBRARIES) chromium dbus-daemon fonts-dejavu-core mono-devel openssh-server \
	ruby-whitequark-parser shellcheck sudo

.PHONY: help demo check test-setup test thorough openvox recordings benchmark fuzz docs clean
.PHONY: lab-packages lab-tools test-packages test-tools
.SILENT:
.DELETE_ON_ERROR:

help:
	echo "make demo                     break real nodes, diagnose them and repair them"
	echo "make check                    linters and unit tests"
	echo "make test [ONLY='report ...'] the suite, or the named checks and integration targets"
	echo "make test-setup               only install what the tests need"
	echo "make thorough [ONLY=...]      also the variants of each fault that make test leaves out"
	echo "make openvox                  the target puppet_versions with the OpenVox agent of Debian's testing suite"
	echo "make recordings               record the evidence of the lab's recipes anew, for the unit tests"
	echo "make benchmark [ONLY=...]     speed, as ratios"
	echo "make fuzz [ARGS=...]          fuzz the parsers"
	echo "make docs                     write the generated pages"
	echo "make clean                    remove what these put into the checkout"

demo:
	tests/lab/packages.sh $(BASE_PACKAGES)
	$(MAKE) --no-print-directory --jobs 2 lab-packages lab-tools
	$(SANDBOX) $(BIN)/python -m lab.demo $(ONLY)

check:
	tests/lab/packages.sh $(BASE_PACKAGES)
	$(MAKE) --no-print-directory .venv/tests.stamp
	$(BIN)/python -m suite --quick

test-setup:
	tests/lab/packages.sh $(BASE_PACKAGES)
	$(MAKE) --no-print-directory --jobs 2 test-packages test-tools

test: test-setup
	$(BIN)/python -m suite $(ONLY)

thorough: test-setup
	$(MAKE) --no-print-directory .tools/puppetdb.stamp .tools/containerd.stamp
	$(BIN)/python -m suite --thorough $(ONLY)

openvox: test-setup
	$(MAKE) --no-print-directory .tools/openvox.stamp
	cd tests/integration/targets/puppet_versions && NODECERT_OPENVOX=1 NODECERT_THOROUGH=1 ./runme.sh

recordings: test-setup
	$(SANDBOX) $(BIN)/python -m lab.recordings $(ONLY)

benchmark:
	tests/lab/packages.sh $(LAB_PACKAGES) openssh-server sudo
	$(MAKE) --no-print-directory lab-tools .tools/wheels.stamp
	$(SANDBOX) $(BIN)/python -m benchmark $(ONLY)

fuzz:
	tests/lab/packages.sh $(BASE_PACKAGES)
	$(MAKE) --no-print-directory .venv/tests.stamp
	$(PIP) install -r tests/fuzz/requirements.txt
	$(BIN)/python -m fuzz $(ARGS)

docs:
	tests/lab/packages.sh $(BASE_PACKAGES)
	$(MAKE) --no-print-directory .venv/tests.stamp
	$(BIN)/python -m manual

clean:
	rm -rf .venv .tools .build .ansible .mypy_cache .pytest_cache .ruff_cache

# Each set-up has two halves, which can run side by side.
lab-packages:
	tests/lab/packages.sh $(LAB_PACKAGES)

lab-tools: .venv/lab.stamp
	$(BIN)/python -m lab.toolchain kubernetes powershell

test-packages: | $(BIN)/pip
	tests/lab/packages.sh $(TEST_PACKAGES)
	$(MAKE) --no-print-directory .tools/chrony.stamp .tools/ntpsec.stamp .tools/timesyncd.stamp \
		.tools/wheels.stamp .tools/puppet-5.stamp .tools/puppet-8.stamp

test-tools: .venv/tests.stamp
	$(BIN)/python -m lab.toolchain

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/lab.stamp: requirements.txt tests/lab/requirements.txt | $(BIN)/pip
	echo "Installing into .venv: tests/lab/requirements.txt"
	$(PIP) install -r tests/lab/requirements.txt
	touch $@

.venv/tests.stamp: requirements.txt tests/lab/requirements.txt tests/requirements.txt | $(BIN)/pip
	echo "Installing into .venv: tests/requirements.txt"
	$(PIP) install -r tests/requirements.txt
	touch $@

# Installing a time service would remove the machine's own, and containerd would be left running. So they are only unpacked.
.tools/chrony.stamp: PACKAGES := chrony
.tools/ntpsec.stamp: PACKAGES := ntpsec python3-ntp
.tools/timesyncd.stamp: PACKAGES := systemd-timesyncd systemd libsystemd-shared
.tools/containerd.stamp: PACKAGES := containerd runc
.tools/chrony.stamp .tools/ntpsec.stamp .tools/timesyncd.stamp .tools/containerd.stamp:
	echo "Unpacking into $(basename $@): Debian's $(PACKAGES)"
	rm -rf $(basename $@)
	mkdir -p $(basename $@)
	cd $(basename $@) && { apt-get download -qq $(PACKAGES) || { $(if $(filter 0,$(shell id -u)),,sudo) apt-get update -qq \
		&& apt-get download -qq $(PACKAGES); }; } && for deb in *.deb; do dpkg-deb --extract $$deb .; done
	touch $@

# Other versions of Puppet, each in a small Debian system of its own.
.tools/puppet-5.stamp:
	tests/lab/unpack.sh .tools/puppet-5 bullseye puppet puppet-master
	touch $@

.tools/puppet-8.stamp:
	tests/lab/unpack.sh .tools/puppet-8 trixie puppet-agent puppetserver iproute2
	touch $@

.tools/puppetdb.stamp:
	tests/lab/unpack.sh .tools/puppetdb bookworm puppetdb puppet-agent postgresql
	touch $@

.tools/openvox.stamp:
	tests/lab/unpack.sh .tools/openvox forky openvox-agent passwd
	touch $@

# The sandbox has no network, so tests and benchmarks find their packages here.
# Ansible 11 holds awx.awx and community.crypto.
.tools/wheels.stamp: requirements.txt pyproject.toml | $(BIN)/pip
	echo "Downloading into .tools/wheels: what pip install of this clone needs, and the awx.awx collection"
	rm -rf .tools/wheels
	$(PIP) wheel --wheel-dir .tools/wheels hatchling ansible-core -r requirements.txt
	$(PIP) download --dest .tools/wheels --no-deps 'ansible==11.*'
	touch $@
