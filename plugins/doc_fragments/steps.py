# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the modules that take the steps of a repair."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  steps:
    description: The names of the steps.
    type: list
    elements: str
    required: true
  agent:
    description: The agent whose steps they are. By default, any.
    type: str
"""

    BATCH = r"""
options:
  hosts:
    description: The hosts of the batch whose delegate this is.
    type: list
    elements: str
    required: true
  steps:
    description: The names of the steps. By default, all that are due.
    type: list
    elements: str
"""

    LEASE = r"""
options:
  holder:
    description: The run that holds the node's lease.
    type: str
    required: true
  supersedes:
    description: A run that is known to be dead, and whose lease may be taken.
    type: str
"""

    PUPPET = r"""
options:
  step:
    description: The step. A repair begins with V(quarantine), and ends with V(prove) or, after a failure, V(release).
    type: str
    required: true
    choices: [quarantine, request, fetch, install_trust, prove, release]
  then:
    description: Further steps to take in the same run.
    type: list
    elements: str
    choices: [install_trust, prove]
    default: []
  name:
    description: The certname that the plan was made for.
    type: str
    required: true
  expected:
    description: The C(key_sha256) and the certificate's C(fingerprint) that the plan was made for.
    type: dict
  lock_timeout:
    description: Seconds to wait for a running agent.
    type: int
    default: 60
  identity:
    description: The C(extensions) and C(alt_names) of a new request. Without it, the key is kept.
    type: dict
  hand_over:
    description: Whether to make the new request without custom attributes, and to return it.
    type: bool
    default: false
  ca:
    description: The C(host) and C(port) at which the agent reaches its CA.
    type: dict
  server:
    description: The C(host) and C(port) at which the agent reaches its server.
    type: dict
  bundle:
    description: The operator's CA certificates, as PEM.
    type: str
  certificate:
    description: As PEM, the old certificate to keep a copy of, or for V(fetch) the one to install.
    type: str
  install:
    description: What V(install_trust) replaces.
    type: list
    elements: str
    choices: [bundle, crl]
    default: []
  max_lag:
    description: The most seconds to wait for the node's clock to reach a new CRL.
    type: int
    default: 65
"""
