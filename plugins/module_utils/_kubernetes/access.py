# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the operator's access to a cluster: an option, AWX's variables, a kubeconfig, or the pod's own account."""

from __future__ import annotations

import logging
import os
import traceback
from typing import Any, Mapping

from ansible.module_utils.parsing.convert_bool import boolean

from .errors import ClusterError

try:
    import yaml
    from kubernetes.client import Configuration
    from kubernetes.config import ConfigException, load_incluster_config
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
except ImportError:
    CLIENT_IMPORT_ERROR: str | None = traceback.format_exc()
else:
    CLIENT_IMPORT_ERROR = None

# The client's setting for each variable of kubernetes.core, under both of its spellings.
_FILE_VARIABLES = {
    "ssl_ca_cert": ("K8S_AUTH_SSL_CA_CERT", "K8S_AUTH_CA_CERT"),
    "cert_file": ("K8S_AUTH_CERT_FILE", "K8S_AUTH_CLIENT_CERT"),
    "key_file": ("K8S_AUTH_KEY_FILE", "K8S_AUTH_CLIENT_KEY"),
}
_IMPERSONATION = ("as", "as-groups", "as-uid")


def load_configuration(*, kubeconfig: str | None, context: str | None, scratch: str) -> Configuration:
    """The client's settings. Keys that a kubeconfig embeds are unpacked into `scratch`."""
    configuration = Configuration()
    environment = os.environ
    context = context or environment.get("K8S_AUTH_CONTEXT")
    if kubeconfig:
        _load_kubeconfig(configuration, kubeconfig, context, scratch)
        return configuration
    named = environment.get("K8S_AUTH_KUBECONFIG")
    usual = environment.get("KUBECONFIG") or "~/.kube/config"
    if named:
        _load_kubeconfig(configuration, named, context, scratch)
    elif environment.get("K8S_AUTH_HOST") and not context:
        pass  # The credentials of a kubeconfig that merely lies about must not go to this host.
    elif _existing(usual) or context or "KUBERNETES_SERVICE_HOST" not in environment:
        _load_kubeconfig(configuration, usual, context, scratch)
    else:
        try:
            load_incluster_config(client_configuration=configuration)
        except ConfigException as error:
            raise ClusterError(f"There is no kubeconfig, and the pod's service account is unusable: {error}") from None
    # A context or kubeconfig that was chosen names its own server, and its credentials must go to no other.
    if not (context or (named and environment.get("K8S_AUTH_HOST"))):
        _apply_variables(configuration, environment)
    configuration.proxy = environment.get("K8S_AUTH_PROXY", "").strip() or configuration.proxy
    configuration.no_proxy = environment.get("K8S_AUTH_NO_PROXY", "").strip() or configuration.no_proxy
    return configuration


def _existing(paths: str) -> list[str]:
    return [path for path in map(os.path.expanduser, paths.split(os.pathsep)) if os.path.exists(path)]


def _apply_variables(configuration: Configuration, environment: Mapping[str, str]) -> None:
    def first(*names: str) -> str:
        return next((environment[name].strip() for name in names if environment.get(name)), "")

    host = first("K8S_AUTH_HOST").rstrip("/")
    if host:
        configuration.host = host if "://" in host else f"https://{host}"
    token = first("K8S_AUTH_API_KEY")
    if token:
        # The client renamed this key in version 36.
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {token}")
        configuration.refresh_api_key_hook = configuration.cert_file = configuration.key_file = None
    for setting, names in _FILE_VARIABLES.items():
        path = first(*names)
        if path and not os.path.isfile(path):
            raise ClusterError(f"{names[0]} names {path}, which does not exist.")
        if path:
            setattr(configuration, setting, path)
    verify = first("K8S_AUTH_VERIFY_SSL", "K8S_AUTH_VALIDATE_CERTS")
    try:
        configuration.verify_ssl = boolean(verify) if verify else configuration.verify_ssl
    except TypeError:
        raise ClusterError(f"K8S_AUTH_VERIFY_SSL must be true or false, not {verify!r}.") from None


class _Complaints(logging.Handler):
    """The client only logs the failure of an exec plugin, and then goes on anonymously."""

    heard = False

    def emit(self, record: logging.LogRecord) -> None:
        self.heard = self.heard or record.levelno >= logging.ERROR


def _load_kubeconfig(configuration: Configuration, paths: str, context: str | None, scratch: str) -> None:
    if not _existing(paths):
        raise ClusterError(
            f"There is no kubeconfig at {paths}. Set nodecert_kubeconfig, KUBECONFIG, or K8S_AUTH_HOST and its token."
        )
    # It stays in place: without a handler, a plugin's output would be logged to standard error, token and all.
    complaints = _Complaints()
    logging.getLogger().addHandler(complaints)
    try:
        merged = KubeConfigMerger(paths)
        # Of several files, kubectl takes the first current-context, and the client would take the last.
        current = (file.get("current-context") for file in merged.config_files.values())
        context = context or next(filter(None, current), None)
        user = _user_of(merged.config.value, context, paths)
        loader = KubeConfigLoader(merged.config, active_context=context, config_base_path=None, temp_file_path=scratch)
        loader.load_and_set(configuration)
    except OSError as error:
        raise ClusterError(f"{error.filename}, of the kubeconfig {paths}, cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise ClusterError(f"The kubeconfig {paths} is not valid YAML{place}.") from None
    except (ConfigException, AttributeError, LookupError, TypeError, ValueError) as error:
        missing_file = str(error).startswith("File does not exist")
        cause = str(error) if missing_file else "it is empty, or lacks its clusters, users or contexts"
        raise ClusterError(f"The kubeconfig {paths} cannot be used: {cause}.") from None
    except ClusterError:
        raise
    except Exception as error:
        # The client's login providers raise errors of many libraries, and some quote the token.
        raise ClusterError(f"The login of the kubeconfig {paths} failed ({type(error).__name__}).") from None
    if complaints.heard and "exec" in user:
        command = user["exec"].get("command")
        raise ClusterError(
            f"The exec plugin {command} of the kubeconfig {paths} gave no credential. Run it to see why."
        )


def _user_of(config: Mapping[str, Any], context: str | None, paths: str) -> Mapping[str, Any]:
    contexts = {entry.value["name"]: entry.value["context"] for entry in config["contexts"]}
    if context not in contexts:
        wanted = f"no context {context}" if context else "no current context"
        raise ClusterError(f"The kubeconfig {paths} has {wanted}. It has: {', '.join(contexts) or 'none'}.")
    servers = {entry.value["name"]: (entry.value.get("cluster") or {}).get("server") for entry in config["clusters"]}
    if not servers.get(contexts[context].get("cluster")):
        raise ClusterError(f"The kubeconfig {paths} has no server for the cluster that the context {context} names.")
    users = {entry.value["name"]: entry.value.get("user") or {} for entry in config["users"]}
    user = users.get(contexts[context].get("user"), {})
    if any(user.get(field) for field in _IMPERSONATION):
        # The client drops these fields, and would act with more power than the operator chose.
        raise ClusterError(f"The context {context} impersonates a user, which the Kubernetes client cannot do.")
    return user
