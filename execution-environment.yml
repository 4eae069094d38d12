---
# ansible-galaxy collection build --force && ansible-builder build --tag nodecert-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: collections/nodecert-enrolment-0.3.0.tar.gz
        type: file
additional_build_files:
  - src: nodecert-enrolment-0.3.0.tar.gz
    dest: collections
