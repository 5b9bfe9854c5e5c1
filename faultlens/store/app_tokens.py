"""The tokens of a GitHub App's installation, which last an hour each."""

import time
from functools import lru_cache
from pathlib import Path

from faultlens.core.errors import FaultlensError

# One token serves for so long, which leaves the longest task time to end.
_REUSED_S = 1800
# GitHub takes a JWT of at most ten minutes, and its clock may differ from ours.
_EARLIER_S, _VALID_S = 60, 480
_SILENCE_S = 30


def installation_token(api: str, project: str, app_id: str, key_file: Path) -> str:
    """Valid for that one repository."""
    return _new_token(api, project, app_id, key_file, int(time.time() // _REUSED_S))


@lru_cache(maxsize=256)
def _new_token(api: str, project: str, app_id: str, key_file: Path, _period: int) -> str:
    import httpx

    headers = {"Authorization": f"Bearer {_signed(app_id, key_file)}", "User-Agent": "faultlens"}
    try:
        with httpx.Client(base_url=api, headers=headers, timeout=_SILENCE_S) as client:
            installation = client.get(f"/repos/{project}/installation").raise_for_status().json()
            path = f"/app/installations/{int(installation['id'])}/access_tokens"
            made = client.post(path, json={"repositories": [project.partition("/")[2]]})
            return str(made.raise_for_status().json()["token"])
    except httpx.HTTPStatusError as error:
        causes = {401: "its id or its key is wrong", 404: f"it is not installed on {project}"}
        status = error.response.status_code
        why = causes.get(status, f"GitHub answered {status}")
    except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
        why = f"GitHub gave no usable answer ({type(error).__name__})"
    raise FaultlensError(f"the app {app_id} got no token: {why}")


def _signed(app_id: str, key_file: Path) -> str:
    import jwt

    now = int(time.time())
    claims = {"iat": now - _EARLIER_S, "exp": now + _VALID_S, "iss": app_id}
    try:
        return jwt.encode(claims, key_file.read_bytes(), "RS256")
    except OSError as error:
        raise FaultlensError(f"{key_file}: {error.strerror}") from None
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise FaultlensError(f"{key_file}: this is not an app's private key in PEM") from None
