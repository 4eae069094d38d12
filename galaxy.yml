---
namespace: nodecert
name: enrolment
version: 0.3.0
readme: README.md
authors:
  - nodecert.enrolment maintainers
description: Find out why Puppet agents and kubelets cannot get or use their certificate, and repair them safely.
license:
  - GPL-3.0-or-later
tags: [security, infrastructure, linux, windows, puppet, kubernetes]
dependencies: {}
# A reserved address. Set the real one before publishing: see docs/architecture.md.
repository: https://git.example.org/nodecert/enrolment
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - changelogs/.plugin-cache.yaml
  - context
  - nodecert-report
  - playbooks/collections
  - playbooks/nodecert-report
  - pyproject.toml
  - tests
