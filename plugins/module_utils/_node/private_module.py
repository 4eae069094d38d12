# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The AnsibleModule of the modules that only the roles call."""

from __future__ import annotations

import gc
import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .sealing import KEY_VARIABLE, unseal


class PrivateModule(AnsibleModule):
    """It does not echo its arguments, which can hold a password or a certificate with a pre-shared key.

    no_log would not do: it masks by substring, and so would garble the evidence and the names in a result.
    """

    def __init__(self, **options: Any) -> None:
        # What the imports have made stays to the end. Searching it for garbage would take a tenth of a short run.
        gc.freeze()
        super().__init__(**options)
        key = os.environ.pop(KEY_VARIABLE, None)
        if key:
            self.params: dict[str, Any] = unseal(self.params, key)

    def exit_json(self, **result: Any) -> None:
        super().exit_json(**{**result, "invocation": {}})

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg, **{**result, "invocation": {}})
