# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The findings and holds of all agents, joined."""

from __future__ import annotations

from .._kubelet.catalogue import KUBELET_HOLDS, KUBELET_KINDS
from .._model.findings import Catalogue
from .._model.hold_catalogue import SHARED_HOLDS
from .._puppet.catalogue import PUPPET_HOLDS, PUPPET_KINDS

_CATALOGUE = Catalogue(*PUPPET_KINDS, *KUBELET_KINDS)
FINDINGS = _CATALOGUE.kinds
HOLDS = {kind.code: kind for kind in (*SHARED_HOLDS, *PUPPET_HOLDS, *KUBELET_HOLDS)}

found = _CATALOGUE.found
causes_first = _CATALOGUE.causes_first
