# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What people paste into a search engine, and the findings that can be behind it."""

from __future__ import annotations

PUPPET = {
    "The certificate for 'CN=...' does not match its private key": "ca_holds_other_key cert_key_mismatch key_unusable "
    "stray_ssldir",
    "The certificate retrieved from the master does not match the agent's private key": "ca_holds_other_key "
    "cert_key_mismatch stray_ssldir",
    "you might still need to sign this agent's certificate": "csr_pending csr_key_mismatch not_enrolled",
    "sslv3 alert certificate unknown": "cert_revoked cert_wrong_issuer ca_crl_expired serves_old_cert",
    "Certificate 'CN=...' is revoked": "cert_revoked",
    "has expired, verify time is synchronized": "clock_skew cert_expired crl_unusable ca_bundle_outdated ca_expired",
    "is not yet valid, verify time is synchronized": "clock_skew cert_not_yet_valid crl_unusable",
    "certificate verify failed [CRL is not yet valid": "clock_skew",
    "certificate verify failed [certificate has expired": "server_cert_expired ca_expired clock_skew",
    "certificate verify failed [CRL has expired": "ca_crl_expired crl_unusable",
    "unable to get local issuer certificate": "ca_changed ca_bundle_damaged",
    "unable to get certificate CRL": "crl_unusable ca_changed",
    "The issuer '...' of certificate '...' is missing": "ca_bundle_damaged",
    "Failed to parse CA certificates as PEM": "ca_bundle_damaged",
    "The CRL issued by '...' is missing": "crl_unusable",
    "Failed to parse CRLs as PEM": "crl_unusable",
    "Could not parse PKey": "key_unusable",
    "PEM_read_bio_X509: no start line": "cert_damaged",
    "Error 403 on SERVER: Forbidden request": "cert_wrong_name identity_rejected",
    "did not match server certificate": "server_name_mismatch",
    "SSL_connect SYSCALL returned=5 errno=0": "handshake_failed cert_revoked",
    "unexpected eof while reading": "handshake_failed",
    "wrong version number": "handshake_failed",
    "No more routes to puppet": "ca_unreachable handshake_failed config_invalid",
    "Could not parse .../puppet.conf": "config_invalid",
    "bad component(expected host component)": "config_invalid",
    "OpenVox does not default to `server=puppet`": "config_invalid",
    "invalid byte sequence in UTF-8": "ca_bundle_damaged crl_unusable config_invalid",
    "certificate key too weak": "cert_too_weak",
    "Read-only file system": "agent_cannot_write",
    "No space left on device": "agent_cannot_write",
    "Error 500 on SERVER": "server_fails",
    "Unable to fetch my node definition": "server_fails identity_rejected",
}
KUBELET = {
    "unable to load bootstrap kubeconfig": "bootstrap_missing cert_expired kubeconfig_stale",
    "cannot create certificate signing request: Unauthorized": "bootstrap_missing",
    "tls: private key does not match public key": "cert_key_mismatch",
    "failed to find any PEM data": "cert_damaged key_unusable",
    "Unauthorized": "cert_expired cert_wrong_issuer cert_not_yet_valid",
    "remote error: tls: internal error": "csr_pending csr_unknown_address csr_refused",
}
ANSIBLE = {
    "Failed to connect to new control master": "compression_dropped second_session_dropped",
    "Host key verification failed": "host_key_unknown host_key_changed host_key_revoked",
    "Failed to create temporary directory": "shell_type_wrong shell_unusable",
}

BY_PROGRAM = {"The Puppet agent": PUPPET, "The kubelet, or kubectl": KUBELET, "Ansible": ANSIBLE}
