# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: enrolment_info
short_description: Find out why a node cannot get or use its certificate
version_added: 0.1.0
description:
  - Reads the agent's configuration and files and the state of the clock, tries the agent's TLS connection, and reads
    the authority's public record, all in one run on the node.
  - Names the cause of each fault. A broken node is a result, not a failed task.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
  - nodecert.enrolment.node.max_clock_skew
options:
  gather:
    description:
      - What to look at besides the agent's files. V(time_service) reads the state of the node's
        time service. V(authority) connects to the authority, and is the only part that uses the
        network.
      - Without it, the module looks at both. With V([]), it reads only the files.
    type: list
    elements: str
    choices: [time_service, authority]
    default: [time_service, authority]
  kubelet_list_requests:
    description:
      - Whether a kubelet's node lists the cluster's certificate requests, to find its own.
      - The API cannot filter requests by node, so each node gets them all. On a large cluster, set
        V(false), and run M(nodecert.enrolment.kubelet_csr_info) once instead.
    type: bool
    default: true
seealso:
  - module: nodecert.enrolment.clock_sync_info
  - module: nodecert.enrolment.key_match_info
  - module: nodecert.enrolment.csr_state_info
  - module: nodecert.enrolment.handshake_info
"""

EXAMPLES = r"""
- name: Diagnose the node
  nodecert.enrolment.enrolment_info:
  become: true
  register: enrolment

- name: Stop unless it is enrolled
  ansible.builtin.assert:
    that: enrolment.status in ['healthy', 'warning']
    fail_msg: "{{ enrolment.findings | map(attribute='message') }}"
"""

RETURN = r"""
status:
  description: >-
    The node's status, which is V(healthy), V(warning), V(broken), V(unknown) or V(no_agent).
  returned: success
  type: str
  sample: broken
findings:
  description: What is wrong with the node, causes first.
  returned: success
  type: list
  elements: dict
  contains:
    code:
      description: The stable name of the finding.
      type: str
      sample: csr_pending
    severity:
      description: One of V(error), V(warning) and V(info).
      type: str
    agent:
      description: V(puppet) or V(kubelet), or null for a finding about the host itself.
      type: str
    message:
      description: What is wrong, with the values and paths.
      type: str
    advice:
      description: What to do about it.
      type: str
    evidence:
      description: The values behind the message. Its keys depend on the code.
      type: dict
    ignored:
      description: Whether C(nodecert_ignore) accepts the finding.
      type: bool
clock:
  description: The offset of the node's clock, or null if it was not measured.
  returned: success
  type: dict
  contains:
    offset_seconds:
      description: >-
        The node's clock minus the reference's, so a negative number means that the node is behind.
      type: float
      sample: -600.2
    uncertainty_seconds:
      description: By how much the true offset can differ from the measured one.
      type: float
      sample: 0.5
    reference:
      description: The clock that the node was compared with, V(authority) or V(controller).
      type: str
      sample: authority
identities:
  description: One entry for each agent on the node.
  returned: success
  type: list
  elements: dict
  contains:
    agent:
      description: V(puppet) or V(kubelet).
      type: str
    name:
      description: The node's name at the authority.
      type: str
      sample: web1.example.com
    authority:
      description: >-
        The first 16 digits of the SHA-256 of the CA's public key. If the CA's certificate is not
        known, this is the authority's address.
      type: str
    key:
      description: The agent's private key.
      type: dict
      contains:
        path:
          description: The path of the key file.
          type: str
        state:
          description: Whether the file is there and can be used.
          type: str
          sample: present
        sha256:
          description: The SHA-256 of the public half, or null.
          type: str
    certificate:
      description: The certificate on the node, or null.
      type: dict
      contains:
        subject:
          description: The certificate's subject.
          type: str
        issuer:
          description: The CA that signed the certificate.
          type: str
        serial:
          description: The serial number, in hexadecimal.
          type: str
          sample: 1a
        not_before:
          description: When the certificate becomes valid, in UTC.
          type: str
          sample: "2026-03-01T09:30:00Z"
        not_after:
          description: When the certificate expires, in UTC.
          type: str
          sample: "2031-03-01T09:30:00Z"
        fingerprint:
          description: The SHA-256 of the certificate.
          type: str
        key_sha256:
          description: The SHA-256 of the certificate's public key.
          type: str
        key_type:
          description: The type and size of the key.
          type: str
          sample: rsa-4096
        alt_names:
          description: The subject alternative names.
          type: list
          elements: str
          sample: ["DNS:web1.example.com", "IP:10.0.8.4"]
        trusted_facts:
          description: Puppet's certificate extensions, by their short names.
          type: dict
          sample: {pp_role: web}
    record:
      description: What the authority holds for the node's name, or null.
      type: dict
      contains:
        state:
          description: The state of the record, as M(nodecert.enrolment.csr_state_info) returns it.
          type: str
          sample: signed
        verified:
          description: Whether the server that answered could be verified.
          type: bool
        certificate:
          description: >-
            The authority's certificate, or null. It has the same keys as
            RV(identities[].certificate).
          type: dict
        request:
          description: The pending request, or null.
          type: dict
          contains:
            key_sha256:
              description: The SHA-256 of the request's public key.
              type: str
            fingerprint:
              description: For Puppet, the SHA-256 of the request.
              type: str
            name:
              description: For a kubelet, the name of the request object.
              type: str
              sample: csr-7xk2p
            kind:
              description: For a kubelet, V(client) or V(serving).
              type: str
    expiries:
      description: When each certificate and CRL that the agent depends on expires.
      type: list
      elements: dict
      contains:
        kind:
          description: >-
            V(certificate) for the node's own, or else V(server), V(ca), V(crl) or V(control_plane).
          type: str
        subject:
          description: The subject of the certificate, or of the CA that issued the CRL.
          type: str
        not_after:
          description: When it expires, in UTC.
          type: str
          sample: "2031-03-01T09:30:00Z"
"""
