"""Stand-ins on loopback for the Hugging Face Hub and for Weights & Biases."""

import base64
import gzip
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_" + "s3cret" * 7


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append((self.command, path, dict(self.headers), body))
        status, answer, headers = self.server.answer(path, self.headers, body)
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Hub(StandIn):
    """Like the Hub, it answers 401 for a repository that is missing, and keeps weights in LFS."""

    def __init__(self):
        super().__init__()
        self.repos, self.private, self.blobs, self.sizes, self.broken = {}, set(), {}, {}, None

    def commit(self, repo):
        return hashlib.sha1(repr(self.repos[repo]).encode()).hexdigest()

    def answer(self, path, headers, body):
        known = headers.get("Authorization") == f"Bearer {TOKEN}"
        if self.broken and self.broken in path:
            return 400, {"error": f"no good: {headers.get('Authorization')}"}, {}
        if path.startswith("/lfs/"):
            self.blobs[hashlib.sha256(body).hexdigest()] = body
            return 200, {}, {}
        if body and not known:
            return 401, {"error": f"bad {headers.get('Authorization')}"}, {}
        if path == "/api/validate-yaml":
            return 200, {}, {}
        if path == "/api/repos/create":
            given = json.loads(body)
            repo = f"{given['organization']}/{given['name']}"
            self.repos[repo] = {".gitattributes": b""}
            if given.get("visibility") == "private":
                self.private.add(repo)
            return 200, {"url": f"{self.url}/{repo}"}, {}
        repo, rest = re.fullmatch(r"(?:/api/models)?/(\w+/[\w-]+)(.*)", path).groups()
        if repo not in self.repos or (repo in self.private and not known):
            return 401, {}, {"X-Error-Code": "RepoNotFound"}
        return self.answer_for(repo, rest, body)

    def answer_for(self, repo, rest, body):
        files, commit = self.repos[repo], self.commit(repo)
        if rest.startswith(f"/resolve/{commit}/"):
            data = files[rest.split("/", 3)[3]]
            return 200, data, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(data).hexdigest()}
        if rest == "/preupload/main":
            modes = [
                {"path": name, "uploadMode": "lfs" if "safetensors" in name else "regular"}
                for name in (file["path"] for file in json.loads(body)["files"])
            ]
            return 200, {"files": [mode | {"shouldIgnore": False} for mode in modes]}, {}
        if rest == ".git/info/lfs/objects/batch":
            actions = {"actions": {"upload": {"href": f"{self.url}/lfs/"}}}
            return 200, {"objects": [each | actions for each in json.loads(body)["objects"]]}, {}
        if rest == "/commit/main":
            header, *added = (json.loads(line)["value"] for line in body.splitlines())
            assert header["parentCommit"] == commit
            for file in added:
                stored = self.blobs.get(file.get("oid"))
                files[file["path"]] = stored or base64.b64decode(file["content"])
            return 200, {"commitUrl": f"{self.url}/{repo}/commit/0", "commitOid": "0"}, {}
        if rest not in ("", f"/revision/{commit}"):
            return 404, {}, {"X-Error-Code": "RevisionNotFound"}
        siblings = [
            {"rfilename": name, "size": self.sizes.get(name, len(files[name]))} for name in files
        ]
        private = repo in self.private
        return 200, {"id": repo, "sha": commit, "private": private, "siblings": siblings}, {}


class WeightsAndBiases(StandIn):
    """Keeps each run's config and rows, by id."""

    def __init__(self):
        super().__init__()
        self.configs, self.rows = {}, {}

    def answer(self, path, headers, body):
        if path == "/upload":
            return 200, {}, {}
        given = base64.b64decode(headers.get("Authorization", " ").split(" ")[1]).decode()
        if given != f"api:{TOKEN}":
            return 401, {"errors": [{"message": f"{given} is not a key"}]}, {}
        request = json.loads(body)
        if path.endswith("/file_stream"):
            lines = request.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.rows.setdefault(path.split("/")[-2], []).extend(map(json.loads, lines))
            return 200, {}, {}
        data, variables = {}, request.get("variables") or {}
        if "upsertBucket" in request["query"]:
            name = variables.get("name") or variables["id"]
            self.configs.setdefault(name, {}).update(json.loads(variables.get("config") or "{}"))
            project = {"name": "game-agents", "entity": {"name": "ada"}}
            data = {"upsertBucket": {"bucket": {"id": name, "name": name, "project": project}}}
        elif "createRunFiles" in request["query"]:
            files = [
                {"name": name, "uploadUrl": f"{self.url}/upload"} for name in variables["files"]
            ]
            data = {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}
        elif "viewer" in request["query"]:
            data = {"viewer": {"id": "1", "entity": "ada", "username": "ada"}}
        return 200, {"data": data}, {}
