# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A stand-in for AWX's REST API, which needs a container engine. It keeps what the real awx.awx modules send."""

from __future__ import annotations

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Item = dict[str, Any]
UNIFIED = ("job_template", "workflow_job_template", "workflow_approval_template")


class AwxApi:
    def __init__(self, prefix: str = "/api/") -> None:
        """Automation Platform 2.5 has the prefix /api/controller/."""
        self._root = f"{prefix}v2/"
        self.items: list[Item] = []
        self._server = HTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> AwxApi:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add(self, collection: str, /, **fields: Any) -> Item:
        number = len(self.items) + 1
        url = f"{self._root}{collection}/{number}/"
        kind = "inventory" if collection == "inventories" else collection.removesuffix("s")
        own = {
            "id": number,
            "type": kind,
            "url": url,
            "related": {name: f"{url}{name}/" for name in ("survey_spec", "update")},
        }
        self.items.append({"scm_revision": "", "summary_fields": {"credentials": []}, **fields, **own})
        return self.items[-1]

    def add_what_the_import_needs(self) -> None:
        organization = self.add("organizations", name="Default")["id"]
        self.add("inventories", name="Fleet", organization=organization)
        machine = self.add("credential_types", name="Machine")["id"]
        self.add("credentials", name="Fleet SSH", organization=organization, credential_type=machine)

    def get(self, number: int) -> Item:
        return self.items[number - 1]

    def find(self, collection: str, /, **wanted: Any) -> list[Item]:
        def belongs(item: Item) -> bool:
            return (
                item["type"] in UNIFIED if collection == "unified_job_templates" else f"/{collection}/" in item["url"]
            )

        return [
            item
            for item in self.items
            if belongs(item) and all(str(item.get(name)) == str(value) for name, value in wanted.items())
        ]

    def named(self, name: str) -> Item:
        (item,) = (item for item in self.items if item.get("name") == name and "node" not in item["type"])
        return item

    def answer(self, method: str, path: str, query: Item, body: Item) -> tuple[int, Any]:
        if not path.startswith(self._root):
            return 404, {"detail": "The requested resource could not be found."}
        collection, *rest = path.removeprefix(self._root).strip("/").split("/")
        if not rest:
            return (201, self.add(collection, **body)) if method == "POST" else _page(self.find(collection, **query))
        item = self.get(int(rest[0]))
        if len(rest) == 1:
            item.update(body)
            return 200, item
        relation = rest[1]
        if relation == "survey_spec":
            item[relation] = body or item.get(relation, {})
            return 200, item[relation]
        if relation == "update":
            done = {"event_processing_finished": True, "finished": "now", "status": "successful", "failed": False}
            return 202, self.add("project_updates", project=item["id"], **done)
        if relation == "create_approval_template":
            approval = self.add("workflow_approval_templates", **body)
            item["unified_job_template"] = approval["id"]
            item["related"]["unified_job_template"] = approval["url"]
            return 201, approval
        if method == "GET":
            return _page([self.get(number) for number in item.get(relation, [])])
        others = [number for number in item.get(relation, []) if number != body["id"]]
        item[relation] = others if body.get("disassociate") else [*others, body["id"]]
        item["summary_fields"][relation] = [{"name": self.get(number).get("name")} for number in item[relation]]
        return 204, None

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        api = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self) -> None:
                url = urlsplit(self.path)
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                status, answer = api.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

            do_GET = do_POST = do_PATCH = respond

            def log_message(self, *arguments: Any) -> None:
                pass

        return Handler


def _page(results: list[Item]) -> tuple[int, Item]:
    return 200, {"count": len(results), "next": None, "results": results}
