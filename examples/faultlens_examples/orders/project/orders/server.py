import json
import os
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from orders.placing import place


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        order = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            record = {"level": "info", "message": f"placed order {place(order)}", "status": 201}
        except Exception:
            record = {"level": "error", "message": "could not place the order", "status": 500}
        request = {"method": "POST", "url": self.path, "body": order}
        print(json.dumps({"time": time.time(), **record, "request": request}), flush=True)
        self.send_response_only(record["status"])
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8080))), Handler).serve_forever()
