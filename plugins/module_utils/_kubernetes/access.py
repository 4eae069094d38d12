# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the access to a cluster: an option, AWX's variables, a kubeconfig, or the pod's account."""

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

# kubernetes.core has a variable for each of these settings of the client, in two spellings.
_FILE_VARIABLES = {
    "ssl_ca_cert": ("K8S_AUTH_SSL_CA_CERT", "K8S_AUTH_CA_CERT"),
    "cert_file": ("K8S_AUTH_CERT_FILE", "K8S_AUTH_CLIENT_CERT"),
    "key_file": ("K8S_AUTH_KEY_FILE", "K8S_AUTH_CLIENT_KEY"),
}
_IMPERSONATION = ("as", "as-groups", "as-uid")


def load_configuration(
    *,
    kubeconfig: str | None,
    context: str | None,
    scratch: str,
) -> Configuration:
    """Return the client's settings. Keys that a kubeconfig embeds are unpacked into `scratch`."""
    configuration = Configuration()
    context = context or os.environ.get("K8S_AUTH_CONTEXT")
    if kubeconfig:
        _load_kubeconfig(configuration, kubeconfig, context, scratch)
        return configuration
    named = os.environ.get("K8S_AUTH_KUBECONFIG")
    usual = os.environ.get("KUBECONFIG") or "~/.kube/config"
    host = os.environ.get("K8S_AUTH_HOST")
    is_in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
    has_kubeconfig = context or _any_exists(usual)
    if named:
        _load_kubeconfig(configuration, named, context, scratch)
    elif host and not context:
        pass  # The credentials of a kubeconfig that nobody chose must not go to this host.
    elif has_kubeconfig or not is_in_pod:
        _load_kubeconfig(configuration, usual, context, scratch)
    else:
        _load_service_account(configuration)
    # A context or kubeconfig that was chosen names its server. Its credentials must go to no other.
    keeps_own_server = context or (named and host)
    if not keeps_own_server:
        _apply_variables(configuration)
    configuration.proxy = _variable("K8S_AUTH_PROXY") or configuration.proxy
    configuration.no_proxy = _variable("K8S_AUTH_NO_PROXY") or configuration.no_proxy
    return configuration


def _any_exists(paths: str) -> bool:
    return any(os.path.exists(os.path.expanduser(path)) for path in paths.split(os.pathsep))


def _without_empty_files(paths: str) -> str:
    """kubectl passes over such a file in a list, and the client would refuse the whole list."""
    files = map(os.path.expanduser, paths.split(os.pathsep))
    return os.pathsep.join(file for file in files if os.path.exists(file) and os.path.getsize(file)) or paths


def _variable(*names: str) -> str:
    """Return the first of these environment variables that is set."""
    for name in names:
        if os.environ.get(name):
            return os.environ[name].strip()
    return ""


def _load_service_account(configuration: Configuration) -> None:
    try:
        load_incluster_config(client_configuration=configuration)
    except ConfigException as error:
        message = f"There is no kubeconfig, and the pod's service account is unusable: {error}"
        raise ClusterError(message) from None


def _apply_variables(configuration: Configuration) -> None:
    host = _variable("K8S_AUTH_HOST").rstrip("/")
    if host:
        configuration.host = host if "://" in host else f"https://{host}"
    token = _variable("K8S_AUTH_API_KEY")
    if token:
        # The client renamed this key in version 36.
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {token}")
        configuration.refresh_api_key_hook = configuration.cert_file = configuration.key_file = None
    for setting, names in _FILE_VARIABLES.items():
        path = _variable(*names)
        if not path:
            continue
        if not os.path.isfile(path):
            raise ClusterError(f"{names[0]} names {path}, which does not exist.")
        setattr(configuration, setting, path)
    verify = _variable("K8S_AUTH_VERIFY_SSL", "K8S_AUTH_VALIDATE_CERTS")
    if verify:
        try:
            # AWX says false whenever no CA was pasted, and whoever catches its token can become any node.
            configuration.verify_ssl = boolean(verify) or bool(token)
        except TypeError:
            message = f"K8S_AUTH_VERIFY_SSL must be true or false, not {verify!r}."
            raise ClusterError(message) from None


class _ErrorLog(logging.Handler):
    """The client only logs the failure of an exec plugin, and then goes on anonymously."""

    has_errors = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_errors = self.has_errors or record.levelno >= logging.ERROR


def _load_kubeconfig(
    configuration: Configuration,
    paths: str,
    context: str | None,
    scratch: str,
) -> None:
    if not _any_exists(paths):
        raise ClusterError(
            f"There is no kubeconfig at {paths}. Set nodecert_kubeconfig, KUBECONFIG, or K8S_AUTH_HOST and its token."
        )
    # The handler is never removed. Without one, a plugin's output would be logged to standard
    # error, with any token in it.
    error_log = _ErrorLog()
    logging.getLogger().addHandler(error_log)
    try:
        merged = KubeConfigMerger(_without_empty_files(paths))
        context = context or _current_context(merged)
        user = _user_of(merged.config.value, context, paths)
        loader = KubeConfigLoader(
            merged.config,
            active_context=context,
            config_base_path=None,
            temp_file_path=scratch,
        )
        loader.load_and_set(configuration)
    except OSError as error:
        message = f"{error.filename}, of the kubeconfig {paths}, cannot be read: {error.strerror}."
        raise ClusterError(message) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise ClusterError(f"The kubeconfig {paths} is not valid YAML{place}.") from None
    except (ConfigException, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = "it is empty, or lacks its clusters, users or contexts"
        if str(error).startswith("File does not exist"):
            cause = str(error)
        raise ClusterError(f"The kubeconfig {paths} cannot be used: {cause}.") from None
    except ClusterError:
        raise
    except Exception as error:
        # The client's login providers raise errors of many libraries, and some quote the token.
        message = f"The login of the kubeconfig {paths} failed ({type(error).__name__})."
        raise ClusterError(message) from None
    if error_log.has_errors and "exec" in user:
        command = user["exec"].get("command")
        raise ClusterError(
            f"The exec plugin {command} of the kubeconfig {paths} gave no credential. Run it to see why."
        )


def _current_context(merged: KubeConfigMerger) -> str | None:
    """Of several files, kubectl takes the first current-context. The client would take the last."""
    for file in merged.config_files.values():
        if file.get("current-context"):
            return file["current-context"]
    return None


def _user_of(config: Mapping[str, Any], context: str | None, paths: str) -> Mapping[str, Any]:
    """Return the context's user, once the context is known to be usable."""
    contexts = {entry.value["name"]: entry.value["context"] for entry in config["contexts"]}
    if context not in contexts:
        wanted = f"no context {context}" if context else "no current context"
        available = ", ".join(contexts) or "none"
        raise ClusterError(f"The kubeconfig {paths} has {wanted}. It has: {available}.")
    servers = {}
    for entry in config["clusters"]:
        cluster = entry.value.get("cluster") or {}
        servers[entry.value["name"]] = cluster.get("server")
    if not servers.get(contexts[context].get("cluster")):
        raise ClusterError(f"The kubeconfig {paths} has no server for the cluster that the context {context} names.")
    users = {entry.value["name"]: entry.value.get("user") for entry in config["users"]}
    user = users.get(contexts[context].get("user")) or {}
    if any(user.get(field) for field in _IMPERSONATION):
        # The client drops these fields, and would act with more power than the operator chose.
        raise ClusterError(f"The context {context} impersonates a user, which the Kubernetes client cannot do.")
    return user
