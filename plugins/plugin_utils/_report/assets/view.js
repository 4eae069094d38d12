// What the reader is looking at. It lives in the URL's fragment, so that Back, a reload and a link all keep it.

// The hosts behind each count, by the key that the URL has for it.
const selections = new Map();

function currentView() {
  return new URLSearchParams(location.hash.slice(1));
}

// A change to null removes a part. Typing replaces the history's entry, and everything else adds one.
function changeView(changes, { replace = false } = {}) {
  const view = currentView();
  for (const [name, value] of Object.entries(changes)) {
    view.delete(name);
    for (const each of [value ?? []].flat()) view.append(name, each);
  }
  history[replace ? "replaceState" : "pushState"](null, "", `#${view}`);
  showView();
}

// A link that narrows the table to some hosts. It drops the search, so that the table shows the count that was clicked.
function selector({ key, label }, members, properties, ...children) {
  selections.set(key, { label, members: new Set(members) });
  const href = `#${new URLSearchParams({ show: key })}`;
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    changeView({ show: key, q: null, page: null, open: null });
    goToHosts();
  };
  return el("a", { href, title: label, onclick, ...properties }, ...children);
}

function goToHosts() {
  const heading = document.getElementById("hosts-title");
  heading.focus({ preventScroll: true });
  heading.scrollIntoView();
}

// Ansible reads an empty limit as no limit at all.
function limitOf(members, separator) {
  return members.map((host) => host.name).join(separator) || "!all";
}

function copy(text, button) {
  const field = el("textarea", { value: text });
  document.body.append(field);
  field.select();
  // The newer clipboard API is closed to a page that is served over plain HTTP.
  const label = button.dataset.label ??= button.textContent;
  button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  setTimeout(() => { button.textContent = label; }, 1500);
  field.remove();
  button.focus({ preventScroll: true });
}

function copyButton(text) {
  const onclick = (event) => copy(text, event.target);
  return el("button", { type: "button", className: "copy", title: `Copy ${text.slice(0, 200)}`, onclick }, "Copy");
}

// What stands between backticks is code.
function prose(text, { copyable = false } = {}) {
  const parts = String(text ?? "").split(/`([^`]+)`/);
  return parts.flatMap((part, index) => {
    if (index % 2 === 0) return part;
    return present([el("code", {}, part), copyable && copyButton(part)]);
  });
}
