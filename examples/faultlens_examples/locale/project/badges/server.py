import json
import os
import time
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

from badges.printing import spool


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        attendee = json.loads(self.rfile.read(int(self.headers["content-length"])))
        record = {"level": "info", "message": "badge spooled", "status": 201}
        try:
            spool(attendee)
        except Exception:
            record = {"level": "error", "message": "no badge", "status": 500}
            record["exc_info"] = traceback.format_exc()
        request = {"method": "POST", "url": self.path, "body": attendee}
        print(json.dumps({"time": time.time(), **record, "request": request}), flush=True)
        self.send_response_only(record["status"])
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8080))), Handler).serve_forever()
