# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""CA hosts, compilers and PuppetDB hosts that Ansible can log in to, with services that it can reload."""
