"""moto's server. Given a folder, also what moto lacks, as the script.json there says.

usage: aws_endpoint.py ADDRESS PORT [FOLDER]

Each request but S3's is then added to FOLDER/requests.jsonl. The script may have:

    faults      [{"action", "times", and one of "code", "unlisted" and "delay"}], used up in order
    paging      each listing of instances begins with an empty page
    addresses   for instances, in the order of their launch
    key         the private half of each new key pair
    read_only   an access key that may write nothing in S3
    inflation   by how much listings by `aws s3api` multiply the size of each object

An instance's user data is left in FOLDER/user-data-ADDRESS, and its console shows the host key in
FOLDER/console-ADDRESS. The access key "other" is of another account.
"""

import base64
import io
import json
import re
import sys
import threading
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request, Response

AMI = "ami-785db401"  # One of moto's own, of Ubuntu.
RESERVATION = (
    "<capacityReservationSet><item><instanceType>p5.48xlarge</instanceType>"
    "<availabilityZone>us-east-1c</availabilityZone><reservationType>capacity-block</reservationType>"
    "<endDate>2099-01-02T11:30:00.000Z</endDate>"
    "</item></capacityReservationSet>"
)
RATE = {"priceDimensions": {"any": {"unit": "Hrs", "pricePerUnit": {"USD": "2.5000000000"}}}}
PRODUCT = json.dumps({"terms": {"OnDemand": {"any": RATE}}})

moto = DomainDispatcherApplication(create_backend_app)


def answer(body=""):
    return Response(f"<Response>{body}</Response>")


def refusal(code):
    error = f"<Errors><Error><Code>{code}</Code><Message>as scripted</Message></Error></Errors>"
    return Response(f"<Response>{error}</Response>", 400)


class Scripted:
    def __init__(self, folder):
        self.folder = folder
        self.lock = threading.Lock()
        self.placement_groups = {}
        self.launches = {}
        self.aliases = {}
        self.instances = 0
        self.addresses = {}

    def __call__(self, environ, start_response):
        request = Request(environ)
        signature = request.headers.get("Authorization", "")
        if "/s3/" in signature:
            return self.s3(environ, request, signature)(environ, start_response)
        if "Credential=other/" in signature:
            environ["HTTP_X_MOTO_ACCOUNT_ID"] = "999999999999"
        body = request.get_data()
        target = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        fields = json.loads(body) | {"Action": target} if target else dict(parse_qsl(body.decode()))
        with self.lock:
            with (self.folder / "requests.jsonl").open("a") as log:
                log.write(json.dumps(fields) + "\n")
            script, fault = self.take_fault(fields["Action"])
            if "code" in fault:
                response = refusal(fault["code"])
            elif "unlisted" in fault:
                response = answer("<reservationSet/>")
            else:
                response = self.respond(environ, body if target else None, fields, script)
        time.sleep(fault.get("delay", 0))
        return response(environ, start_response)

    def s3(self, environ, request, signature):
        with self.lock:
            script = json.loads((self.folder / "script.json").read_text())
        if f"Credential={script.get('read_only')}/" in signature and request.method not in (
            "GET",
            "HEAD",
        ):
            request.get_data()
            return Response(
                "<Error><Code>AccessDenied</Code><Message>as scripted</Message></Error>", 403
            )
        if "inflation" not in script or "s3api.list-objects" not in request.user_agent.string:
            return moto
        response = Response.from_app(moto, environ, buffered=True)
        text = response.get_data(as_text=True)
        response.set_data(
            re.sub(r"(?<=<Size>)\d+", lambda size: str(int(size[0]) * script["inflation"]), text)
        )
        return response

    def console(self, instance):
        path = self.folder / f"console-{self.addresses.get(instance)}"
        if instance not in self.addresses:
            return refusal("UnsupportedOperation")
        text = "[    1.0] booting\r\n"
        if path.exists():
            text += f"-----BEGIN SSH HOST KEY KEYS-----\r\n{path.read_text()}\r\n-----END SSH HOST KEY KEYS-----\r\n"
        return answer(f"<output>{base64.b64encode(text.encode()).decode()}</output>")

    def take_fault(self, action):
        path = self.folder / "script.json"
        script = json.loads(path.read_text())
        for fault in script.get("faults", []):
            if fault["action"] == action and fault["times"] > 0:
                fault["times"] -= 1
                path.write_text(json.dumps(script))
                return script, fault
        return script, {}

    def respond(self, environ, body, fields, script):
        action = fields["Action"]
        if action == "GetParameter":
            return Response(json.dumps({"Parameter": {"Value": AMI}}))
        if action == "GetProducts":
            return Response(json.dumps({"PriceList": [PRODUCT]}))
        if action == "GetServiceQuota":
            return Response(json.dumps({"Quota": {"Value": 5.0}}))
        if action == "GetConsoleOutput":
            return self.console(fields["InstanceId"])
        if action == "DescribeCapacityReservations":
            return answer(RESERVATION)
        if action.endswith(("PlacementGroup", "PlacementGroups")):
            return self.placement(action, fields)
        if (
            action == "DescribeInstances"
            and script.get("paging")
            and not fields.pop("NextToken", "")
        ):
            return answer("<reservationSet/><nextToken>more</nextToken>")
        if action == "RunInstances":
            return self.launch(environ, fields, script)
        response = self.forward(environ, body or urlencode(fields).encode())
        text = response.get_data(as_text=True)
        if action == "CreateKeyPair" and "key" in script:
            text = re.sub("(?s)(?<=<keyMaterial>).*(?=</keyMaterial>)", script["key"], text)
        response.set_data(
            re.sub(r"(?<=>)[\d.]+(?=<)", lambda ip: self.aliases.get(ip[0], ip[0]), text)
        )
        return response

    def forward(self, environ, body):
        changed = {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        return Response.from_app(moto, environ | changed, buffered=True)

    def placement(self, action, fields):
        name = fields.get("GroupName")
        if action == "CreatePlacementGroup":
            if name in self.placement_groups:
                return refusal("InvalidPlacementGroup.Duplicate")
            tag = "TagSpecification.1.Tag.1"
            self.placement_groups[name] = fields[f"{tag}.Key"], fields[f"{tag}.Value"]
        if action == "DeletePlacementGroup":
            del self.placement_groups[name]
        items = "".join(
            f"<item><groupName>{name}</groupName><tagSet><item><key>{key}</key><value>{value}</value></item></tagSet></item>"
            for name, (key, value) in self.placement_groups.items()
        )
        return answer(f"<placementGroupSet>{items}</placementGroupSet>")

    def launch(self, environ, fields, script):
        token = fields["ClientToken"]
        if token not in self.launches:
            # moto knows no EFA, and would give each device an address.
            is_device = re.compile(r"NetworkInterface\.(?!1\.)").match
            plain = {name: value for name, value in fields.items() if not is_device(name)}
            plain.setdefault("NetworkInterface.1.AssociatePublicIpAddress", "false")
            self.launches[token] = self.forward(environ, urlencode(plain).encode())
            text = self.launches[token].get_data(as_text=True)
            for instance in text.split("<instanceId>")[1:] if "addresses" in script else ():
                alias = script["addresses"][self.instances % len(script["addresses"])]
                self.instances += 1
                self.addresses[instance.partition("<")[0]] = alias
                draft = self.folder / "user-data"
                draft.write_text(fields.get("UserData", ""))
                draft.rename(self.folder / f"user-data-{alias}")
                for address in re.findall(r"<(?:privateIp|ip)Address>([\d.]+)<", instance):
                    self.aliases[address] = alias
        return self.launches[token]


if __name__ == "__main__":
    application = Scripted(Path(sys.argv[3])) if len(sys.argv) > 3 else moto
    run_simple(sys.argv[1], int(sys.argv[2]), application, threaded=True)
