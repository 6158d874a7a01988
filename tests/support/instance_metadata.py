"""EC2's metadata service, version 2, for a spot instance. It listens on loopback only.

usage: instance_metadata.py PORT FOLDER

The instance has its notice once FOLDER/notice exists. Each request is added to FOLDER/metadata.log.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TOKEN = "a-session-token"
FOLDER = Path(sys.argv[2])


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, text=""):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_PUT(self):
        has_ttl = "X-aws-ec2-metadata-token-ttl-seconds" in self.headers
        self.answer(*((200, TOKEN) if self.path == "/latest/api/token" and has_ttl else (400,)))

    def do_GET(self):
        item = self.path.removeprefix("/latest/meta-data/")
        if self.headers["X-aws-ec2-metadata-token"] != TOKEN:
            self.answer(401)
        elif item == "instance-life-cycle":
            self.answer(200, "spot")
        elif item == "spot/instance-action" and (FOLDER / "notice").exists():
            self.answer(200, json.dumps({"action": "terminate", "time": "2030-01-02T03:04:05Z"}))
        else:
            self.answer(404, "<html>404 - Not Found</html>")

    def log_message(self, *_):
        with (FOLDER / "metadata.log").open("a") as log:
            log.write(self.path + "\n")


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
