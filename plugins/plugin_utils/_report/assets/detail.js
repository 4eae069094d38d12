// What a host opens to.

function flatten(facts, prefix = "") {
  return Object.entries(facts ?? {}).flatMap(([name, value]) =>
    (typeof value === "object" && !Array.isArray(value) ? flatten(value, `${prefix}${name}.`) : [[prefix + name, value]]));
}

function factList(facts) {
  const items = flatten(facts).flatMap(([name, value]) => [
    el("dt", {}, el("code", {}, name)),
    el("dd", {}, el("code", {}, typeof value === "string" ? value : JSON.stringify(value))),
  ]);
  return items.length > 0 && el("dl", {}, items);
}

function ignoredLine({ ignored_until: until, ignored_reason: reason }) {
  return el("p", { className: "muted" }, "Ignored", until && ` until ${until}`, reason ? `: ${reason}` : ".");
}

function findingBlock(finding) {
  const { code, severity, agent, message, advice, evidence } = finding;
  const facts = factList(evidence);
  return el("div", { className: `finding ${toneOf(finding)}` },
    el("h3", {}, catalogue.findings[code]?.title ?? words(code), " ",
      el("code", {}, [code, severity, agent].filter(Boolean).join(" \u00b7 "))),
    el("p", {}, prose(message)),
    finding.ignored === true && ignoredLine(finding),
    advice ? el("p", {}, el("b", {}, "Next: "), prose(advice, { copyable: true })) : null,
    facts && el("details", {}, el("summary", {}, "Evidence"), facts));
}

function keyCell(digest, nodeKey, owner) {
  if (!digest) return null;
  const same = digest === nodeKey;
  const verdict = `${owner} ${same ? "is for the node's key" : "is for another key"}`;
  return [el("code", {}, digest), nodeKey ? el("b", { className: `toned ${same ? "healthy" : "error"}` }, verdict) : null];
}

function identityBlock({ agent, name, authority, key, certificate, record }) {
  const recorded = record?.certificate;
  const field = (label, read) => [label, null, ...[certificate, recorded].map((found) => (found ? read(found) : null))];
  const rows = [
    ["State",
      [words(key?.state ?? "not read"), key?.path ? el("code", {}, ` ${key.path}`) : null],
      certificate ? "present" : "none that can be read",
      record ? `${words(record.state)}${record.verified ? "" : " (the authority was not verified)"}` : "not read"],
    ["Public key",
      key?.sha256 ? el("code", {}, key.sha256) : null,
      keyCell(certificate?.key_sha256, key?.sha256, "The certificate"),
      [keyCell(recorded?.key_sha256, key?.sha256, "The certificate"),
        keyCell(record?.request?.key_sha256, key?.sha256, "The request")].flat()],
    field("Subject", (found) => found.subject),
    field("Issuer", (found) => found.issuer),
    field("Serial", (found) => String(found.serial)),
    field("Key type", (found) => found.key_type),
    field("Alt names", (found) => found.alt_names?.join(", ") || null),
    field("Trusted facts", (found) => factList(found.trusted_facts)),
    field("Valid from", (found) => moment(found.not_before)),
    field("Valid until", (found) => moment(found.not_after)),
    field("Fingerprint", (found) => el("code", {}, found.fingerprint)),
  ].filter(([, ...cells]) => present(cells).length > 0);
  return el("div", {},
    el("h3", {}, `${agent}: ${name ?? "no name"}`, authority ? el("span", { className: "muted" }, ` at the authority ${authority}`) : null),
    el("table", { className: "identity" },
      el("thead", {}, el("tr", {}, el("td"),
        ["The node's key", "The node's certificate", "The authority's record"].map((title) => el("th", { scope: "col" }, title)))),
      el("tbody", {}, rows.map(([label, ...cells]) =>
        el("tr", {}, el("th", { scope: "row" }, label), cells.map((cell) => el("td", {}, cell)))))));
}

function stepList(title, items) {
  const lines = items.map((item) => el("li", {}, el("code", {}, item.step ?? item.code), " ", prose(item.message),
    item.quarantine && el("code", {}, ` ${item.quarantine}`)));
  return el("div", { className: lines.length ? "filled" : "" }, el("h3", {}, title),
    lines.length ? el("ol", {}, lines) : el("p", { className: "muted" }, "Nothing."));
}

function clockLine({ offset_seconds: offset, uncertainty_seconds: uncertainty, reference }) {
  const margin = uncertainty ? ` \u00b1 ${duration(uncertainty)}` : "";
  return el("p", {}, el("b", {}, "Clock: "), `${signed(offset)}${margin} from the ${reference ?? "authority"}`);
}

function connectionBlock({ ssh, winrm, variables }) {
  const lines = Object.entries(variables ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const part = (title, content) => content && el("div", {}, el("h3", {}, title), content);
  return el("div", { className: "ways" },
    part("SSH", factList(ssh)),
    part("WinRM", factList(winrm)),
    part("Variables for the stock plugins", lines.length > 0 && el("pre", {}, el("code", {}, lines.join("\n")))));
}

function hostDetail(host) {
  const expiries = host.expiries.map(({ kind, subject, left }) => `${subject} (${kind}) ${relative(left)}`);
  return present([
    host.findings.map(findingBlock),
    host.findings_before?.length > 0 && [
      el("h3", {}, `Before the repair: ${words(host.status_before ?? "")}`),
      ...host.findings_before.map((finding) => findingBlock({ ...finding, advice: null })),
    ],
    host.identities.map(identityBlock),
    host.offset !== null && clockLine(host.clock),
    expiries.length > 0 && el("p", {}, el("b", {}, "Expiries: "), expiries.join("; ")),
    host.connection && connectionBlock(host.connection),
    !CONNECTIONS_ONLY && el("div", { className: "steps" },
      stepList("Plan", host.plan), stepList("Holds", host.held), stepList("Done", host.done)),
  ]);
}
