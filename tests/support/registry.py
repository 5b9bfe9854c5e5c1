"""A registry of Python, Node and Go packages that a test serves on loopback."""

import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


def python_files(name, version, files, needs=()):
    """A package as it lies in `site-packages`, and in a wheel."""
    about = f"{name}-{version}.dist-info"
    required = "".join(f"Requires-Dist: {need}\n" for need in needs)
    files = files | {
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{required}",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return files | {f"{about}/RECORD": "".join(f"{path},,\n" for path in files)}


def node_files(name, version, code, **about):
    return {
        "package.json": json.dumps({"name": name, "version": version, **about}),
        "index.js": code,
    }


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return content.getvalue()


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.asked = {}, []

    def add_python(self, name, version, files, needs=()):
        wheel = f"/{name}-{version}-py3-none-any.whl"
        self.files[wheel] = zipped(python_files(name, version, files, needs))
        page = self.files.get(f"/simple/{name}/", b"")
        self.files[f"/simple/{name}/"] = page + f'<a href="{wheel}">{wheel[1:]}</a>'.encode()

    def add_node(self, name, version, code, **about):
        with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
            for path, text in node_files(name, version, code, **about).items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        self.files[path := f"/{name}/-/{name}-{version}.tgz"] = content.getvalue()
        known = json.loads(self.files.get(f"/{name}", '{"versions": {}}'))
        dist = {"tarball": self.url + path}
        known["versions"][version] = {"name": name, "version": version, "dist": dist, **about}
        self.files[f"/{name}"] = json.dumps(known | {"name": name}).encode()

    def add_go(self, module, version, code):
        at, manifest = f"/{module}/@v/{version}", f"module {module}\n"
        files = {f"{module}@{version}/go.mod": manifest, f"{module}@{version}/it.go": code}
        self.files[f"{at}.zip"], self.files[f"{at}.mod"] = zipped(files), manifest.encode()
        self.files[f"{at}.info"] = json.dumps({"Version": version}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(path := unquote(self.path))
        content = self.server.files.get(path)
        self.send_response(200 if content else 404)
        self.send_header("Content-Type", "text/html" if "/simple/" in path else "application/json")
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@contextmanager
def serving_registry(monkeypatch, folder):
    """Points the package managers at it, and at caches in this folder."""
    with Registry() as registry:
        threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL", "GOFLAGS"):
            monkeypatch.delenv(name, raising=False)
        variables = {
            "PIP_INDEX_URL": f"{registry.url}/simple", "PIP_CACHE_DIR": folder / "pip",
            "UV_CACHE_DIR": folder / "uv", "npm_config_registry": registry.url,
            "npm_config_cache": folder / "npm", "GOPROXY": registry.url, "GOSUMDB": "off",
            "GOMODCACHE": folder / "go", "NO_PROXY": "127.0.0.1",
        }  # fmt: skip
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        try:
            yield registry
        finally:
            registry.shutdown()
