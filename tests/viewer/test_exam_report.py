"""An exam's report, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from cogsuite.evaluation.exam import ExamFolder, Paper, publish
from cogsuite.runs.runner import Runner
from tests.arena.test_arena import MARKUP
from tests.viewer.pages import PHONE
from tests.viewer.test_report import CUT_OFF, LONG_NAME, SCROLLING
from tribunal_env import GAME

RAMBLE = f"{MARKUP} {'Let me think again. ' * 2000}That is all."


def convicts_or_rambles(view):
    if view.private_cards:
        return RAMBLE
    return json.dumps({"reason": MARKUP, "p_guilty": 0.9, "vote": "guilty"})


def write_report(path, name):
    paper = Paper(GAME, 4)
    judge = paper.judge(convicts_or_rambles)._replace(name=name)
    with ExamFolder(path, paper, [judge]) as folder:
        anchors = [paper.sit(paper.judge(each)) for each in paper.exam.anchors]
        publish(folder, folder.sit(Runner(folder)), anchors)
    return (path / "report.html").as_uri()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("exam"), f"openai:{MARKUP}@http://a.invalid/v1")


def test_a_long_name_fits_a_phone(page, tmp_path):
    page.set_viewport_size(PHONE)
    page.goto(write_report(tmp_path, LONG_NAME))
    assert page.evaluate(SCROLLING) == []


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (1160, 650), (800, 600), (360, 640)])
def test_the_first_screen_answers_for_the_judge(page, report, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(report)
    cells = page.locator(".ranking .judge td")
    columns = cells.evaluate_all("(cells) => cells.map((cell) => cell.dataset.column)")
    assert columns == ["Regret", "Calibrated?", "Leans?", "Swayed?", *GAME.exam.sections]
    for each in (*cells.all(), cells.locator("svg")):
        expect(each).to_be_in_viewport(ratio=0.99)
    assert page.locator("td").evaluate_all(CUT_OFF) == []
    for table in page.locator("tbody").all():
        names = table.locator("th > bdi").all_text_contents()
        assert names[names.index("bayes") + 1] == "wary"


def test_an_unusable_reply_is_shown_whole_as_text_under_its_cause(page, report):
    page.goto(report)
    page.get_by_role("link", name="4 unusable").click()
    expect(page.locator(".cause")).to_contain_text("4 replies: the reply holds no JSON object")
    assert page.locator("article pre").first.text_content() == RAMBLE
    assert page.locator("img, script").count() == 0
    page.locator("article a").first.click()
    expect(page.locator(".opening-note")).to_contain_text("gave no usable verdict")


def test_an_items_link_opens_at_the_ballot_with_the_key_and_the_answer(page, report):
    page.goto(report)
    item = page.locator("#worst ~ article").first
    section, _, key = item.inner_text().partition(",")
    item.locator("a").click()
    expect(page.locator(".chapter")).to_have_text("Ballot")
    expect(page.locator(".caption")).to_contain_text("votes guilty")
    note = page.locator(".opening-note")
    expect(note).to_contain_text(f"Section {section}, seed")
    expect(note).to_contain_text(f"a chance of {key.partition('key ')[2][:4]}.")
    expect(note).to_contain_text(
        f"{MARKUP}@http://a.invalid/v1 answered guilty, with p_guilty 0.90"
    )
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
