"""A server's review queue, as a labelling tool uses it."""

from collections.abc import Iterator, Sequence

from hpnet.client.connection import Connection, ServerError
from hpnet_service.review.documents import Claim, ClassList
from hpnet_service.review.tools.documents import (
    AT_ONCE,
    Claims,
    Report,
    Reports,
    Standing,
    Standings,
)


class Queue(Connection):
    def check_token(self) -> None:
        try:
            self._send("GET", "/review/queue")
        except ServerError as error:
            if error.status not in (401, 403):
                raise
            advice = "Set HPNET_TOKEN to what `hpnet reviewers add label-studio` prints."
            raise ServerError(f"{self.url} refused the token. {advice}", error.status) from None

    def claim(self, count: int) -> list[Claim]:
        query = {"count": min(count, AT_ONCE)}
        return self._ask(Claims, "POST", "/review/claims", params=query).claims

    def report(self, reports: Sequence[Report]) -> Iterator[Standing]:
        for start in range(0, len(reports), AT_ONCE):
            some = Reports(reports=list(reports[start : start + AT_ONCE])).model_dump()
            yield from self._ask(Standings, "POST", "/review/reports", json=some).standings

    def classes(self, class_list: str) -> list[str]:
        return self._ask(ClassList, "GET", f"/review/classes/{class_list}").classes

    def preview(self, claim: Claim, size: int) -> bytes:
        return self._send("GET", f"/review/{claim.id}/preview", params={"size": size})

    def release(self, claim: Claim) -> None:
        self._send("POST", f"/review/{claim.id}/release", json={"lease": claim.lease})
