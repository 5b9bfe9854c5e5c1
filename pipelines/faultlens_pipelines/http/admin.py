"""The routes for tokens. None makes one: that takes a shell on the machine."""

from fastapi import APIRouter, HTTPException

from faultlens.tokens import Grant
from faultlens_pipelines.http.access import Admin
from faultlens_pipelines.http.desk import AtDesk
from faultlens_pipelines.http.refusals import documented

router = APIRouter(tags=["Tokens"])


@router.get("/tokens", response_description="What each may do. Never a token or its hash.")
def list_tokens(desk: AtDesk, grant: Admin) -> list[Grant]:
    """The tokens whose repositories are all within this one's scope."""
    return list(filter(grant.includes, desk.tokens.all()))


@router.delete(
    "/tokens/{id}",
    response_description="The token that was revoked.",
    responses=documented(_404="There is no such token within this one's scope."),
)
def revoke_a_token(id: str, desk: AtDesk, grant: Admin) -> Grant:
    """It stops working at once."""
    if id not in (other.id for other in list_tokens(desk, grant)):
        raise HTTPException(404, "there is no such token")
    return desk.tokens.revoke(id, by=grant)
