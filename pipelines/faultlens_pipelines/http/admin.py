"""The routes for tokens. None makes one: that takes a shell on the machine."""

from fastapi import APIRouter, HTTPException

from faultlens.service.tokens import TokenScope
from faultlens_pipelines.http.access import Admin
from faultlens_pipelines.http.errors import documented
from faultlens_pipelines.http.state import State

router = APIRouter(tags=["Tokens"])


@router.get("/tokens", response_description="What each may do. Never a token or its hash.")
def list_tokens(state: State, grant: Admin) -> list[TokenScope]:
    """The tokens whose repositories are all within this one's scope."""
    return list(filter(grant.includes, state.tokens.all()))


@router.delete(
    "/tokens/{id}",
    response_description="The token that was revoked.",
    responses=documented(_404="There is no such token within this one's scope."),
)
def revoke_a_token(id: str, state: State, grant: Admin) -> TokenScope:
    """It stops working at once."""
    if id not in (other.id for other in list_tokens(state, grant)):
        raise HTTPException(404, "there is no such token")
    return state.tokens.revoke(id, by=grant)
