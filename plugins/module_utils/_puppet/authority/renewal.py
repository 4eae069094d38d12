# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of renew_authority on a CA host, a compiler or a PuppetDB host. Each public method is one step."""

from __future__ import annotations

from typing import Mapping, cast

from ..._node import journal, material, pem
from ..._node.files import CRL_LIMIT, PEM_LIMIT, read_file
from ..._node.folders import Content, RepairError
from ..._node.orders import StepResult
from ..._node.quarantine import Quarantine, originals_in, read_private
from . import crls, services
from .issuing import Issuer, run_ruby
from .renewal_types import CaFiles, FetchedTrust, RenewalArguments, ServiceArguments
from .survey import JOURNAL_NAME


class Renewal:
    """No file is replaced before `swap` but a CRL, which is good with the old certificates as with the new.

    A step that signs returns the certificate under the name in its argument `result`, by which `swap` takes it.
    """

    name = JOURNAL_NAME

    def __init__(self, arguments: RenewalArguments) -> None:
        self._arguments = arguments
        self.root = arguments["root"]

    def require_unchanged(self) -> None:
        for path, examined in self._arguments["examined"].items():
            if material.certificate_file(path)["certificates"] != examined:
                raise RepairError(f"{path} changed after the host was examined.", hold="plan_changed")

    def quarantine(self, store: Quarantine) -> StepResult:
        # A file that stayed the same would not be rehearsed.
        store.rehearse({path: Content(read_file(path, CRL_LIMIT) + b"\n") for path in self._arguments["files"]})
        return {"changed": False}

    def extend_ca(self, store: Quarantine) -> Mapping[str, object]:
        return _signed(self._arguments, run_ruby(self._arguments, "renew_certificate")["certificate"])

    def renew_crl(self, store: Quarantine) -> StepResult:
        crls.renew(self._arguments, store)
        return {"changed": True, "quarantine": store.path}

    def renew_certificate(self, store: Quarantine) -> Mapping[str, object]:
        return _signed(self._arguments, Issuer(self._arguments).sign())

    def swap(self, store: Quarantine) -> StepResult:
        """Bring every copy up to date, once Puppet's library has accepted the new files together."""
        arguments = self._arguments
        results = cast(Mapping[str, str], arguments)
        ca = arguments["ca"]
        if ca:
            extended = [results[name] for name in ca["extended"]]
            bundle = "\n".join([read_file(ca["bundle"], PEM_LIMIT).decode(errors="replace"), *extended])
            crl_file = ca["crl"]
        else:
            store.keep("ca-crls.pem", arguments["crls"].encode())
            bundle, crl_file = arguments["bundle"], store.path_of("ca-crls.pem")
        successors = {fingerprint: results[name] for fingerprint, name in arguments["successors"].items()}
        staged = {path: store.path_of(f"new-{number}.pem") for number, path in enumerate(arguments["files"], 1)}
        run_ruby(arguments, "assemble", staged=staged, successors=successors, bundle=bundle, crls=crl_file)

        # The CA's record goes first, since a run that is cut short takes the certificate from there.
        changes = {path: Content(results[name].encode(), 0o640) for path, name in arguments["records"].items()}
        changes.update({path: Content(read_private(name)) for path, name in staged.items()})
        return {"changed": bool(store.replace(changes)), "quarantine": store.path}

    def reload(self, store: Quarantine) -> StepResult:
        begun = []
        try:
            for service in self._arguments["services"]:
                begun.append(service)
                self._reload(service, verify=self._arguments["verify"])
        except RepairError as error:
            raise RepairError(f"{error} {self._go_back(store, begun)}") from None
        return {"changed": bool(begun)}

    def _reload(self, service: ServiceArguments, *, verify: bool, after_failure: bool = False) -> None:
        timeout = self._arguments["timeout"]
        name, command, port = service["name"], service["command"], service["port"]
        services.reload(name, command, port, timeout=timeout, after_failure=after_failure)
        run_ruby(self._arguments, "await_service", service=service, verify=verify, seconds=30 * timeout)

    def _go_back(self, store: Quarantine, begun: list[ServiceArguments]) -> str:
        """Put back what this renewal replaced, and those that it resumes. Serial numbers stay taken."""
        originals: dict[str, Content | None] = {}
        for folder in reversed(journal.unfinished(self.root, self.name)):
            originals.update(originals_in(folder))
            for path in self._arguments["ca_crls"]:
                crls.put_back(path, folder)
        store.replace(originals)
        problems = [self._revive({**service, "must_run": False}) for service in begun]
        # Only now, so that the next run starts a service that a kill has left down.
        store.finish()
        if any(problems):
            said = " ".join(filter(None, problems))
            return f"The old files are back in place, but the service does not start with them either. {said}"
        return "The old files are back in place, and the service runs with them again."

    def _revive(self, service: ServiceArguments) -> str | None:
        """Return why the service does not run with its old files."""
        try:
            self._reload(service, verify=False, after_failure=True)
        except RepairError as error:
            # A command that does nothing leaves the service as it was.
            return None if self._answers(service) else str(error)
        return None

    def _answers(self, service: ServiceArguments) -> bool:
        try:
            run_ruby(self._arguments, "await_service", service=service, verify=False, seconds=0)
        except RepairError:
            return False
        return True


class HelpForPeer:
    """The steps that the CA host takes for a compiler or a PuppetDB host."""

    name = "the authority's records"

    def __init__(self, arguments: RenewalArguments) -> None:
        self._arguments = arguments
        self._ca = arguments["ca"] or CaFiles()
        self.root = arguments["root"]

    def require_unchanged(self) -> None:
        """The plan counts on the CA host's own renewal, which comes first."""
        bundle = self._ca["bundle"]
        is_outdated = set(self._arguments["outdated"]) & set(material.certificate_file(bundle)["certificates"] or ())
        if is_outdated or journal.unfinished(self.root, JOURNAL_NAME):
            message = "The CA host has not finished its own renewal, so this host's was not begun."
            raise RepairError(message, hold="earlier_batch_failed")

    def renew_certificate(self, store: Quarantine) -> Mapping[str, object]:
        issuer = Issuer(self._arguments)
        issuer.require_entitled()
        certificate = issuer.sign()
        changed = store.replace({self._arguments["record"]: Content(certificate.encode(), 0o640)})
        return _signed(self._arguments, certificate, changed=bool(changed))

    def fetch(self, store: Quarantine) -> FetchedTrust:
        """Only the blocks leave the host, since a file may hold a key beside them."""
        ca = self._ca
        return {"changed": False, "bundle": _blocks(ca["bundle"], pem.CERTIFICATE), "crls": _blocks(ca["crl"], pem.CRL)}


def _signed(arguments: RenewalArguments, certificate: str, *, changed: bool = True) -> Mapping[str, object]:
    result: StepResult = {"changed": changed, "certificate": certificate}
    return {**result, arguments["result"]: certificate}


def _blocks(path: str, kind: str) -> str:
    return b"".join(pem.armour(block, kind) for block in pem.blocks(read_file(path, CRL_LIMIT), kind)).decode()
