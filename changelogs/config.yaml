---
title: nodecert.enrolment
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
notesdir: fragments
output:
  - file: CHANGELOG.md
    format: md
use_fqcn: true
# Otherwise a release copies .tools and .venv too.
vcs: git
