---
# Prometheus rules for report.prom. See report.md.
groups:
  - name: nodecert
    rules:
      - alert: NodecertHostsBroken
        expr: nodecert_hosts{status="broken"} > 0
        annotations:
          summary: "{{ $value }} hosts cannot use their certificate"
      - alert: NodecertAuthorityAtFault
        expr: nodecert_fleet_finding{severity!="info", ignored="false"}
        annotations:
          summary: "The authority or the whole fleet has the finding {{ $labels.code }}"
      - alert: NodecertCertificatesEndSoon
        expr: count by (kind) (nodecert_expiry_timestamp_seconds - time() < 14 * 86400)
        annotations:
          summary: "On {{ $value }} hosts, a {{ $labels.kind }} ends within two weeks"
      - alert: NodecertHostsNotChecked
        expr: count(time() - nodecert_host_checked_timestamp_seconds > 36 * 3600)
        annotations:
          summary: "What is known of {{ $value }} hosts is over 36 hours old"
      - alert: NodecertReportIsOld
        expr: time() - nodecert_report_timestamp_seconds > 36 * 3600 or absent(nodecert_report_timestamp_seconds)
        annotations:
          summary: The nightly diagnosis has not run
