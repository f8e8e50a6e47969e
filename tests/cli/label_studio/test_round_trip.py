"""From a real server to a real Label Studio, and back."""

import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import toy
from hpnet.errors import HpnetError
from hpnet.policy.placeholders import NO_CLASS
from hpnet_cli.label_studio import project as projects
from hpnet_cli.label_studio.api import Api
from hpnet_cli.main import app
from hpnet_service.review import images
from hpnet_service.review.export import export
from reviewing import Reviewer, classify_all, feed, hire, result, status, stored
from serving import HPNET, eventually, serve

ODD_CLASSES = ("<script>alert(1)</script>", 'say "hi" & go', "$image", "costs $5", "Größe")
OWN_CONFIG = """<View><Image name="i" value="$photo"/><Choices name="kind" toName="i">
    <Choice value="cat"/><Choice value="dog"/>{}</Choices></View>"""


class Team:
    """A server and a project. Each `sync` is a new start of the command."""

    def __init__(self, studio, server, token, title):
        self.studio, self.server, self.token, self.title = studio, server, token, title

    def arguments(self, *more):
        where = ["--project", self.title, "--server", self.server.url]
        keys = ["--token", self.token, "--api-key", self.studio.token]
        return ["review", "label-studio", self.studio.url, *where, *keys, *map(str, more)]

    def sync(self, *more):
        done = CliRunner().invoke(app, self.arguments("--once", *more), catch_exceptions=False)
        return done.output.splitlines()[-1]

    def queue(self, count, hardness=0.9, first=0):
        waiting = status(self.server)["backlog"]["items"] + count
        sent = [toy.image(hardness, unique=first + number) for number in range(count)]
        answers = classify_all(self.server, sent)
        eventually(lambda: status(self.server)["backlog"]["items"] == waiting)
        return answers

    @property
    def project(self):
        found = self.studio.call("GET", "projects/", title=self.title, include="id")["results"]
        return found[0]["id"] if found else None

    def tasks(self):
        query = {"project": self.project, "fields": "all", "page_size": 1000}
        return self.studio.call("GET", "tasks/", **query)["tasks"] if query["project"] else []

    def annotate(self, task, label=None, question="choice", **more):
        body = {"result": chosen(label, question) if label else [], **more}
        return self.studio.call("POST", f"tasks/{task['id']}/annotations/", body)

    def labels(self):
        return [each["label"] for each in feed(self.server)["results"]]


def chosen(label, question="choice"):
    where = {"from_name": question, "to_name": "image", "type": "choices"}
    return [{**where, "value": {"choices": [label]}}]


def item_of(task):
    return task["meta"]["hpnet"]["id"]


@pytest.fixture
def start(studio, tmp_path):
    with ExitStack() as stack:
        tokens = []

        def started(classes=toy.CLASSES, **fields):
            bundle = toy.write_bundle(tmp_path / f"bundle-{len(tokens)}", classes=classes, size=200)
            fields = {"bundle": bundle, "audit_rate": 0, "threshold": 0.5, **fields}
            server = stack.enter_context(serve(tmp_path, **fields))
            tokens.append(tokens[0] if tokens else hire(tmp_path, None, "studio")[0])
            return Team(studio, server, tokens[0], tmp_path.name)

        yield started


def test_labels_come_back_once_with_who_gave_them(start, monkeypatch):
    monkeypatch.setattr(projects, "PAGE", 2)
    team = start()
    team.queue(7)
    assert [team.sync("--tasks", 5) for _ in range(2)] == ["Tasks: 5 open, 0 labelled."] * 2
    for task in team.tasks():
        team.annotate(task, "dog")
    assert [team.sync("--tasks", 5) for _ in range(2)] == ["Tasks: 2 open, 5 labelled."] * 2
    given = [(each["label"], each["by"]) for each in feed(team.server)["results"]]
    assert given == [("dog", f"studio/{team.studio.email}")] * 5


def test_a_running_command_follows_corrections_and_outlives_being_killed(start):
    team = start()
    team.queue(20)
    command = [*HPNET, *team.arguments()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as killed:
        try:
            eventually(team.tasks, 60)
        finally:
            killed.kill()
    reviewer = Reviewer(team.server)
    assert reviewer.claim() is None
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as running:
        try:
            annotation = team.annotate(team.tasks()[0], "cat")
            eventually(team.labels, 60)
            team.studio.call("PATCH", f"annotations/{annotation['id']}/", {"result": chosen("dog")})
            eventually(lambda: team.labels() == ["cat", "dog"])
            team.studio.call("DELETE", f"annotations/{annotation['id']}/")
            eventually(lambda: team.labels() == ["cat", "dog", None])
            tasks = team.tasks()
            assert len(set(map(item_of, tasks))) == len(tasks)
        finally:
            running.terminate()


def test_an_audit_looks_like_any_task_and_a_skipped_one_counts(start):
    rejecting, team = start(), start(audit_rate=1)
    rejecting.queue(1)
    [answer] = team.queue(1, hardness=0.1)
    team.sync()
    audit, other = sorted(
        team.tasks(), key=lambda task: item_of(task) != result(team.server, answer)["item"]
    )
    assert audit["data"] | {"image": ""} == other["data"] | {"image": ""}
    assert audit["predictions"] == other["predictions"] == []
    assert team.token not in str(audit)
    team.annotate(audit, was_cancelled=True)
    assert team.sync() == "Tasks: 1 open, 0 labelled, 1 skipped or tied."
    assert (status(team.server)["audit"]["skipped"], status(team.server)["audit"]["error"]) == (
        1,
        1,
    )


def test_erased_and_purged_images_leave_the_project(start, tmp_path):
    team = start()
    team.queue(3)
    team.sync()
    purged, erased, kept = team.tasks()
    team.annotate(purged, "cat")
    team.sync()
    team.server.admin.delete(f"/admin/review/{item_of(erased)}/image")
    with stored(tmp_path) as queue:
        export(queue, tmp_path / "export")
        images.purge(queue)
    assert team.sync() == "Tasks: 1 open, 0 labelled. Removed: 2."
    assert [task["id"] for task in team.tasks()] == [kept["id"]]


def test_after_a_long_stop_each_image_has_one_label_or_one_task(start):
    team, page = start(review_lease_seconds=2), Reviewer(start().server)
    team.queue(4)
    team.sync()
    claims = [eventually(page.claim) for _ in range(4)]
    tasks = {item_of(task): task for task in team.tasks()}
    both, on_page, in_studio, deleted = (tasks[claim["id"]] for claim in claims)
    for claim in claims[:2]:
        page.label(claim, "cat")
    for claim in claims[2:]:
        page.act("release", claim)
    for task in (both, in_studio):
        team.annotate(task, "dog")
    team.studio.call("DELETE", f"tasks/{deleted['id']}/")
    assert team.sync() == "Tasks: 1 open, 1 labelled, 1 overruled in hpnet. Removed: 1."
    assert team.labels() == ["cat", "cat", "dog"]
    assert sorted(map(item_of, team.tasks())) == sorted(tasks.keys() - {item_of(on_page)})


def test_each_image_keeps_its_classes_when_the_model_is_swapped(start):
    team = start()
    team.queue(1)
    team.sync()
    swapped = start(classes=("fox", "owl"))
    swapped.queue(1, first=1)
    swapped.sync()
    for task in team.tasks():
        team.annotate(task, task["data"]["classes"][1]["value"])
    swapped.sync()
    assert sorted(team.labels()) == ["dog", "owl"]


def test_a_teams_own_project_is_used_once_it_has_every_class(start):
    team = start()
    team.queue(1)
    new = {"title": team.title, "label_config": OWN_CONFIG.format("")}
    path = f"projects/{team.studio.call('POST', 'projects/', new)['id']}/"
    team.studio.call("POST", "tasks/", {"project": team.project, "data": {"photo": "theirs.jpg"}})
    with pytest.raises(HpnetError, match="no choice for 'bird'"):
        team.sync()
    team.studio.call("PATCH", path, {"label_config": OWN_CONFIG.format('<Choice value="bird"/>')})
    team.sync("--project", team.project)
    for task in team.tasks():
        team.annotate(task, "bird", "kind")
    assert (team.sync(), team.labels()) == ("Tasks: 0 open, 1 labelled.", ["bird"])


def test_an_empty_title_makes_no_project(start):
    with pytest.raises(HpnetError, match="--project is empty"):
        start().sync("--project", " ")


def test_a_personal_access_token_works_and_a_wrong_one_is_named(start):
    team = start()
    team.queue(1)
    personal = team.studio.call("POST", "token/")["token"]
    assert team.sync("--api-key", f" {personal}\n") == "Tasks: 1 open, 0 labelled."
    for wrong in ("wrong", personal[:-9]):
        with (
            closing(Api(team.studio.url, wrong)) as api,
            pytest.raises(HpnetError, match="API_KEY"),
        ):
            api.send("GET", "projects/")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs `chromium` on PATH")
def test_a_person_sees_the_image_and_every_class_as_it_is_named(start, studio):
    team = start(classes=ODD_CLASSES)
    team.queue(2)
    team.sync()
    offline = ["--disable-background-networking", "--no-proxy-server"]
    offline.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1400, "height": 1400})
        page.goto(f"{studio.url}/user/login/")
        page.fill("#email", studio.email)
        page.fill("#password", studio.password)
        with page.expect_navigation():
            page.press("#password", "Enter")
        for task, choice in zip(team.tasks(), ("$image", NO_CLASS), strict=True):
            page.goto(f"{studio.url}/projects/{team.project}/data?task={task['id']}")
            for name in ODD_CLASSES:
                expect(page.locator(".lsf-choice", has_text=name)).to_be_visible(timeout=60_000)
            page.wait_for_function("document.querySelector('.lsf-image img')?.naturalWidth === 8")
            page.locator(".lsf-choice label", has_text=choice).click()
            if choice == NO_CLASS:
                page.get_by_placeholder("Propose a class").fill("fox")
            with page.expect_response(lambda response: "/annotations" in response.url):
                page.get_by_role("button", name="Submit").first.click()
    team.sync()
    given = [(each["label"], each["proposed"]) for each in feed(team.server)["results"]]
    assert given == [("$image", None), (None, "fox")]
