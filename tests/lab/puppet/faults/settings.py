# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Values that Puppet parses, and with which no run succeeds."""

from __future__ import annotations

from typing import Any

from ..node import Node
from .recipe import WORKS, Recipe, recipe
from .site import Site


def unworkable(name: str, says: str, **settings: Any) -> Recipe:
    """The finding must name the first of the settings, and its line."""

    def build(node: Node, site: Site) -> None:
        node.configure(**settings)

    build.__name__ = name
    return Recipe(build, says, ["config_invalid"], explains=rf"line \d+: .*\b{next(iter(settings))}\b")


SERVER_IS_A_URL = unworkable("server_is_a_url", "bad component", server="https://localhost")
SERVER_HAS_A_PORT = unworkable("server_has_a_port", "bad component", server="localhost:8140")
LIST_HAS_URLS = unworkable("server_list_has_urls", "bad component|Could not select", server_list="https://localhost:1")
PROXY_IS_A_URL = unworkable("proxy_is_a_url", "getaddrinfo", http_proxy_host="http://127.0.0.1", no_proxy="none")
NO_CIPHER = unworkable("no_cipher", "no cipher match", ciphers="NONE")
FOREIGN_SOURCE = unworkable("source_address_is_gone", "Cannot assign requested address", sourceaddress="192.0.2.1")
NO_TIME = unworkable("timeout_of_zero", "timed out", http_connect_timeout=0)
NO_PRERUN = unworkable("prerun_command_is_gone", "prerun_command", prerun_command="/usr/local/bin/gone --now")
NO_BARE_PRERUN = unworkable("prerun_command_is_not_on_the_path", "prerun_command", prerun_command="gone --now")
NO_TERMINUS = unworkable("terminus_is_not_installed", "Could not find terminus", catalog_cache_terminus="puppetdb")
NO_PARENT = unworkable("folder_has_no_parent", "parent directory .* does not exist", graphdir="/no/such/graphs")
NO_ENVIRONMENT = unworkable("environment_has_a_dash", "alphanumeric", environment="with-dash")
NUMERIC_ENVIRONMENT = unworkable("environment_is_a_number", "Integer", environment="42")
NO_PORT = unworkable("port_is_too_high", "not a valid port", serverport=81400)
NO_DIGEST = unworkable("digest_is_unknown", "Invalid value 'sha3'", digest_algorithm="sha3")
STRICT = unworkable(
    "strict_environment_is_gone", "not found on server", environment="gone", strict_environment_mode="true"
)


@recipe("did not match server certificate", "server_name_mismatch", explains="write localhost in the setting server\\.")
def server_in_mixed_case(node: Node, site: Site) -> None:
    node.configure(server="LocalHost")


@recipe("Could not select a functional", "server_name_mismatch", explains="in the setting server_list")
def listed_server_in_mixed_case(node: Node, site: Site) -> None:
    node.configure(server_list="LOCALHOST")


@recipe(WORKS)
def server_is_a_url_beside_a_list(node: Node, site: Site) -> None:
    node.configure(server="https://localhost", server_list="localhost")


@recipe(WORKS)
def balancer_wants_a_header(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    node.configure(http_extra_headers="X-Site:north")
    ca.intercept = lambda call: (403, "No site") if "/node/" in call.path and "X-Site" not in call.headers else None


@recipe("Could not parse", "config_invalid", explains=r"line 2\b")
def unparsed_line_begins_with_a_number(node: Node, site: Site) -> None:
    node.config_file.write_text(node.config_file.read_text().replace("\n", "\n5 minutes\n", 1))
    node.agent_flags = [f"--certname={node.certname}", "--serverport=1"]
