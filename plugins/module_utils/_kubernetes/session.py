# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Connect a module to its cluster, and turn the cluster's errors into the module's failure."""

from __future__ import annotations

import contextlib
import gc
from typing import Iterator

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from .access import CLIENT_IMPORT_ERROR, load_configuration
from .api import UNVERIFIED_ADVICE, Api
from .errors import ClusterError


@contextlib.contextmanager
def cluster_of(module: AnsibleModule, *, to_change: bool = False) -> Iterator[Api]:
    if CLIENT_IMPORT_ERROR:
        module.fail_json(msg=missing_required_lib("kubernetes"), exception=CLIENT_IMPORT_ERROR)
    gc.freeze()  # The client's hundreds of modules stay to the end, and need not be searched for garbage.
    options = module.params
    login = None
    try:
        configuration = load_configuration(
            kubeconfig=options["kubeconfig"],
            context=options["context"],
            scratch=module.tmpdir,
        )
        api = Api(configuration)
        login = api.login
        api.connect(allow_unverified=options["allow_unverified_tls"])
        may_change = api.verified or options["allow_unverified_tls"]
        if to_change and not may_change:
            raise ClusterError(f"{api.server} cannot be verified, so nothing is changed. {UNVERIFIED_ADVICE}")
        yield api
    except ClusterError as error:
        problem, lacks_access = str(error), error.lacks_access
    else:
        return
    module.fail_json(msg=problem, lacks_access=lacks_access, login=login)
