"""An arena's report, in a browser."""

from playwright.sync_api import expect

import tribunal_env
from cogsuite.arena import Folder, make_plan, play, publish
from tests.viewer.pages import DESKTOP, LAPTOP, PHONE

CUT_OFF = """(cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth + 1
  || cell.getBoundingClientRect().right > innerWidth).map((cell) => cell.textContent)"""
SCROLLING = """() => [document.documentElement, ...document.querySelectorAll("section")]
  .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent.slice(0, 80))"""
LONG_NAME = "SomeVeryLongModelNameWithNoPlaceToBreak_" * 2


def test_no_figure_is_cut_off_at_any_width(page, tmp_path):
    plan = make_plan(
        tribunal_env.GAME,
        ["tally", "random"],
        roles=["prosecutor"],
        games=4,
        tables=["tally-v1", "hedge-v1"],
    )
    with Folder(tmp_path, plan) as folder:
        play(folder)
        publish(folder)
    page.goto((tmp_path / "report.html").as_uri())
    figures = page.locator("td.number")
    assert figures.filter(has_text=" to ").count() > 4
    for size in (PHONE, {"width": 780, "height": 600}, DESKTOP):
        page.set_viewport_size(size)
        assert figures.evaluate_all(CUT_OFF) == []


def test_a_report_names_its_variant_and_a_long_name_fits_a_phone(page, tmp_path, monkeypatch):
    (tmp_path / f"{LONG_NAME}.py").write_text("def play(view):\n    return 'No move.'\n")
    monkeypatch.syspath_prepend(tmp_path)
    name = f"{LONG_NAME}:play"
    plan = make_plan(
        tribunal_env.GAME, [name, "tally"], games=2, tables=[name], variant="short-trial"
    )
    with Folder(tmp_path / "run", plan) as folder:
        play(folder)
        publish(folder)
    page.goto((tmp_path / "run/report.html").as_uri())
    expect(page.locator("h1")).to_have_text("Tribunal arena: short-trial")
    expect(page.locator(".warning").first).to_contain_text(LONG_NAME)
    page.locator("details").evaluate_all("(all) => all.forEach((each) => (each.open = true))")
    for size in (PHONE, LAPTOP):
        page.set_viewport_size(size)
        assert page.evaluate(SCROLLING) == []
