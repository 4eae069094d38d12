---
setup_lab_root: "{{ role_path | regex_replace('/tests/(output|integration)/.*', '') }}"
