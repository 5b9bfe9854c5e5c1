"""The HTTP routes."""

from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse

from faultlens.home import Home
from faultlens.report.links import is_signed


def make_app(home: Home) -> FastAPI:
    app = FastAPI(title="Faultlens", openapi_url=None)

    @app.get("/healthz")
    def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/reports/{case_id}")
    def report(case_id: str, signature: str = "") -> FileResponse:
        if not is_signed(home, case_id, signature):
            raise HTTPException(403, "this link is not signed for that report")
        if not (page := home.reports / f"{case_id}.html").is_file():
            raise HTTPException(404, "there is no such report")
        return FileResponse(
            page, media_type="text/html", headers={"Referrer-Policy": "no-referrer"}
        )

    return app
