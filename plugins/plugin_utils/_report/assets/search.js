// Find hosts by any word or identifier, in the forms that openssl, puppet and kubectl print.

function strings(value) {
  return value && typeof value === "object" ? Object.values(value).flatMap(strings) : [value ?? ""];
}

function serialsIn(value) {
  if (!value || typeof value !== "object") return [...String(value).matchAll(/serial (?:0x)?([0-9a-f]+)\b/g)].map((match) => match[1]);
  return Object.entries(value).flatMap(([name, each]) => (name === "serial" && each ? [String(each)] : serialsIn(each)));
}

function searchText(host) {
  if (!host.text) {
    const findings = [...host.findings, ...(host.findings_before ?? []), ...(host.cleared ?? [])];
    const facts = [
      findings.map(({ code, message, evidence }) => [code, titleOf(code), message, evidence]),
      host.held.map(({ code, message }) => ["held", code, holdTitleOf(code), message]),
      [...host.plan, ...host.done].map(({ step, message, quarantine }) => [step, message, quarantine]),
      [host.goal, GOAL_NAMES[host.goal], isRetired(host) ? "retired" : null],
      host.identities,
    ];
    // Puppet Server lists serials in decimal.
    const decimals = serialsIn(facts).filter((serial) => /^[0-9a-f]+$/.test(serial)).map((serial) => BigInt(`0x${serial}`));
    host.text = strings([host.name, host.status, facts, decimals.map(String)]).join("\n").toLowerCase();
  }
  return host.text;
}

// Each term is a list of spellings, of which one must be found.
function searchTerms(query) {
  const bare = query.toLowerCase().replace(/\(sha256\)|sha256 fingerprint=|serial=|sha256:/g, " ");
  return bare.split(/\s+/).filter(Boolean).map((term) => {
    const digits = term.replace(/^\(?0x|\)$/g, "").replaceAll(":", "");
    return /^[0-9a-f]{2,}$/.test(digits) ? [term, digits.replace(/^0+(?=.)/, "")] : [term];
  });
}

// 0 for the very name, 1 for its first label, 2 for any other match.
function nameRank(host, query) {
  const names = [host.name, ...host.identities.map((identity) => identity.name ?? "")].map((name) => name.toLowerCase());
  if (names.includes(query)) return 0;
  return names.some((name) => name.startsWith(`${query}.`)) ? 1 : 2;
}

function searchAmong(candidates, query) {
  const terms = searchTerms(query);
  if (!terms.length) return candidates;
  const found = candidates.filter((host) =>
    terms.every((spellings) => spellings.some((spelling) => searchText(host).includes(spelling))));
  const byRank = groupBy(found, (host) => nameRank(host, query.trim().toLowerCase()));
  return [0, 1, 2].flatMap((rank) => byRank.get(rank) ?? []);
}
