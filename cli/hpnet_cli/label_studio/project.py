"""A Label Studio project, and what its tasks say."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from typing import Self

from hpnet.client import ServerError
from hpnet.errors import HpnetError
from hpnet_cli.label_studio.api import Api
from hpnet_cli.label_studio.form import CONFIG, Form
from hpnet_cli.label_studio.tasks import FIELDS, MARK, report_of
from hpnet_service.review.documents import Claim
from hpnet_service.review.tools.documents import Report
from hpnet_training.datasets.lists.formats.label_studio import Record

PAGE = 100
_COMMIT_TIME = timedelta(seconds=10)
"""A change gets its time before others can see it."""


class Project:
    def __init__(self, api: Api, id: int) -> None:
        self._api, self._id = api, id
        self.address = f"{api.url}/projects/{id}"
        self.reports: dict[int, Report] = {}
        """Of our tasks, by their id, as of the last `read`."""
        self._foreign: set[int] = set()
        self._since: datetime | None = None
        """Every change up to this time has been read."""
        self._name_of = cache(self._name)
        self.configure()

    @classmethod
    def find_or_create(cls, api: Api, wanted: str) -> Self:
        if not (wanted := wanted.strip()):
            raise HpnetError("--project is empty. Give a project's title or id.")
        if wanted.isdecimal():
            return cls(api, int(wanted))
        found: list[int] = []
        for page in count(1):
            listed = api.send("GET", "projects/", title=wanted, page=page, include="id,title")
            found += [each["id"] for each in listed["results"] if each["title"] == wanted]
            if not listed["next"]:
                break
        if len(found) > 1:
            raise HpnetError(f"The projects {found} have the title {wanted!r}. Give one's id.")
        new = {"title": wanted, "label_config": CONFIG, "show_collab_predictions": False}
        return cls(api, found[0] if found else api.send("POST", "projects/", new)["id"])

    def configure(self) -> None:
        """Follow the project's settings. One that asks nothing yet gets our config."""
        path = f"projects/{self._id}/"
        settings = self._api.send("GET", path, include="parsed_label_config,maximum_annotations")
        if not settings["parsed_label_config"]:
            settings = self._api.send("PATCH", path, {"label_config": CONFIG})
        self.form = Form.of(settings["parsed_label_config"])
        self._overlap = settings["maximum_annotations"]

    def read(self) -> dict[int, Report]:
        """Bring `reports` up to date. After the first time, only what has changed is fetched."""
        settled = datetime.now(UTC) - _COMMIT_TIME
        newest = self._list([], "-tasks:updated_at", 1, "updated_at")
        if self._since:
            since = f"{self._since.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
            self._note(self._tasks(_after("updated_at", "Datetime", since)))
        # The count differs when a person has deleted a task.
        if not self._since or newest["total"] != len(self.reports) + len(self._foreign):
            self.reports, self._foreign, self._since = {}, set(), None
            self._note(self._tasks())
        for task in newest["tasks"]:
            self._since = min(settled, datetime.fromisoformat(task["updated_at"]))
        return self.reports

    def add(self, claim: Claim, data: dict[str, object]) -> None:
        """One at a time, since an import runs in the background in some editions."""
        report = Report(id=claim.id, lease=claim.lease)
        meta = {MARK: report.model_dump(include={"id", "lease"})}
        new = {"project": self._id, "data": data, "meta": meta, "overlap": self._overlap}
        self.reports[self._api.send("POST", "tasks/", new, include="id")["id"]] = report

    def remove(self, task: int) -> None:
        with _ignoring(404):
            self._api.send("DELETE", f"tasks/{task}/")
        del self.reports[task]

    def _note(self, tasks: Iterator[Record]) -> None:
        for task in tasks:
            if report := report_of(task, self.form.question, self._name_of):
                self.reports[task["id"]] = report
            else:
                self._foreign.add(task["id"])

    def _tasks(self, *filters: Record) -> Iterator[Record]:
        """By id and not by page number, which would miss a task whenever one is deleted."""
        last, more = 0, True
        while more:
            page = self._list([*filters, _after("id", "Number", last)], "tasks:id", PAGE, FIELDS)
            yield from page["tasks"]
            if more := len(page["tasks"]) < page["total"] and bool(page["tasks"]):
                last = page["tasks"][-1]["id"]

    def _list(self, filters: list[Record], order: str, size: int, fields: str) -> Record:
        query = {"filters": {"conjunction": "and", "items": filters}, "ordering": [order]}
        page: Record = self._api.send(
            "GET",
            "tasks/",
            project=self._id,
            query=json.dumps(query),
            page_size=size,
            fields="all",
            include=fields,
            resolve_uri="false",
        )
        return page

    def _name(self, user: int) -> str:
        with _ignoring(403, 404):
            if email := self._api.send("GET", f"users/{user}/").get("email"):
                return str(email)
        return f"user {user}"


def _after(column: str, kind: str, value: object) -> Record:
    return {"filter": f"filter:tasks:{column}", "operator": "greater", "type": kind, "value": value}


@contextmanager
def _ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if error.status not in statuses:
            raise
