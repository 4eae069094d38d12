# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have the kubelet restart a static pod, by an annotation in its manifest.

Moving the manifest away and back would leave the pod down if the run were cut in between, and stopping the container
would if the kubelet were not there to start it. A changed manifest is a new pod, which also ends any back-off.
"""

from __future__ import annotations

import os
import re
from contextlib import closing, suppress
from datetime import datetime, timezone

from .._kubelet import documents
from .._kubelet.documents import section
from .._node import plain_yaml
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file
from .._node.folders import Content, Folder, RepairError
from .layout import Layout

ANNOTATION = "nodecert.enrolment/restartedAt"


def rivals(layout: Layout) -> list[str]:
    """Name the files that define a component's pod a second time. The kubelet reads all without a leading dot."""
    own = {component.manifest: _pod_in(component.manifest) for component in layout.components.values()}
    problems = []
    for name in list_folder(layout.manifests):
        path = os.path.join(layout.manifests, name)
        if not name.startswith(".") and path not in own:
            pod = _pod_in(path)
            problems += [f"{path} defines the same pod as {each}" for each in own if pod and own[each] == pod]
    return problems


def _pod_in(path: str) -> tuple[object, object] | None:
    try:
        metadata = section(documents.read_document(path), "metadata")
    except FileProblem:
        return None
    return metadata.get("namespace"), metadata.get("name")


def restarting(manifest: str) -> Content:
    """Return what the manifest is to hold for a restart at this moment."""
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return Content(annotated(read_file(manifest, CONFIG_LIMIT), now))


def restart(manifest: str) -> None:
    folder_path, name = os.path.split(manifest)
    with closing(Folder(folder_path)) as folder:
        # The kubelet watches the folder, so a link is made anew once its target has changed.
        link = folder.read(name) if os.path.islink(manifest) else None
        _rewrite(os.path.realpath(manifest))
        if link:
            folder.write(name, link)


def _rewrite(path: str) -> None:
    folder_path, name = os.path.split(path)
    with closing(Folder(folder_path)) as folder:
        old = folder.read(name)
        if not old:
            raise RepairError(f"{path} is gone.")
        folder.write(name, old._replace(data=restarting(path).data))


def annotated(manifest: bytes, value: str) -> bytes:
    """Keep the other lines as they are. Only a manifest that is not in block style is written anew."""
    wanted = plain_yaml.load(manifest)
    metadata = wanted["metadata"] = section(wanted, "metadata")
    metadata["annotations"] = {**section(metadata, "annotations"), ANNOTATION: value}

    text = re.sub(rf"(?m)^ +{re.escape(ANNOTATION)}:.*\n", "", manifest.decode(errors="surrogateescape"))
    newline = "\r\n" if "\r\n" in text else "\n"
    entry = f'{ANNOTATION}: "{value}"{newline}'
    for pattern, lines in (
        (r"(?m)^( +)annotations:.*\n(?=(\1 +)\S)", rf"\g<0>\2{entry}"),
        (r"(?m)^( +)annotations:.*\n", rf"\g<0>\1\1{entry}"),
        (r"(?m)^metadata:.*\n(?=( +)\S)", rf"\g<0>\1annotations:{newline}\1\1{entry}"),
    ):
        edited = re.sub(pattern, lines, text, count=1).encode(errors="surrogateescape")
        with suppress(plain_yaml.NotPlainYaml):
            if plain_yaml.load(edited) == wanted:
                return edited
    return documents.dump(wanted)
