"""A package index that wants a password, a conda channel and a model hub, all on loopback.

usage: index_server.py PORT INDEXES OWN, where OWN has wheels/ and models/OWNER/NAME/.
"""

import base64
import hashlib
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

LOGIN = "reader:s3cr3t-of-the-index"


def content_hash(path):
    return hashlib.sha1(path.read_bytes()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def serve_wheels(self, name):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(LOGIN.encode()).decode():
            return self.reply(401, WWW_Authenticate="Basic")
        wheels = {one.name: one for top in (INDEXES, OWN) for one in top.glob("wheels/*")}
        if name in wheels:
            return self.reply(200, wheels[name].read_bytes())
        links = [
            f'<a href="/simple/{file}">{file}</a>'
            for file in wheels
            if re.sub("[_.]", "-", file.split("-")[0].lower()) == name
        ]
        self.reply(200 if links else 404, "\n".join(links).encode(), Content_Type="text/html")

    def serve_model(self, name, kind, rest):
        folder = OWN / "models" / name
        files = {str(one.relative_to(folder)): one for one in folder.rglob("*") if one.is_file()}
        commit = hashlib.sha1(
            "".join(sorted(map(content_hash, files.values()))).encode()
        ).hexdigest()
        if not files:
            return self.reply(404, X_Error_Code="RepoNotFound")
        if kind == "resolve":
            path = files[rest.partition("/")[2]]
            return self.reply(200, path.read_bytes(), ETag=content_hash(path), X_Repo_Commit=commit)
        answer = {"id": name, "sha": commit, "siblings": [{"rfilename": one} for one in files]}
        if kind == "tree":
            answer = [
                {
                    "type": "file",
                    "path": one,
                    "size": path.stat().st_size,
                    "oid": content_hash(path),
                }
                for one, path in files.items()
            ]
        self.reply(200, json.dumps(answer).encode(), Content_Type="application/json")

    def do_GET(self):
        path = unquote(urlsplit(self.path).path).strip("/")
        if path.startswith("simple/"):
            self.serve_wheels(path.removeprefix("simple/"))
        elif model := re.fullmatch(
            "(?:api/models/)?([^/]+/[^/]+)/(revision|tree|resolve)/(.*)", path
        ):
            self.serve_model(*model.groups())
        elif path.startswith("conda-forge/") and (INDEXES / path).is_file():
            self.reply(200, (INDEXES / path).read_bytes())
        else:
            self.reply(404)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    INDEXES, OWN = map(Path, sys.argv[2:])
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print("ready", flush=True)
    server.serve_forever()
