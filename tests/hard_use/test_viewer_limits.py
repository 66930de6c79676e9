"""The browser stops early at a file that is too large, packed or not."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cogsuite import load_game, viewer
from scripts.screenshots import launch
from tests.hard_use.samples import bomb

COUNT_WHAT_IS_UNPACKED = """
window.fed = 0;
const Real = DecompressionStream;
window.DecompressionStream = function (format) {
  const transform = (piece, output) => { window.fed += piece.length; output.enqueue(piece); };
  const { readable, writable } = new TransformStream({ transform });
  return { writable, readable: readable.pipeThrough(new Real(format)) };
};
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs chromium on PATH")
def test_little_of_a_bomb_is_unpacked_and_none_of_a_huge_file(tmp_path):
    viewer.write_bundle(load_game("tribunal"), tmp_path)
    files = {"bomb": (bomb(31), 50_000), "huge": (bomb(31) * 9, 0)}
    with sync_playwright() as playwright:
        page = launch(playwright).new_page()
        page.add_init_script(COUNT_WHAT_IS_UNPACKED)
        for name, (content, most) in files.items():
            (tmp_path / name).write_bytes(content)
            page.goto((tmp_path / "index.html").as_uri())
            page.get_by_label("Choose a replay").set_input_files(tmp_path / name)
            expect(page.get_by_role("alert")).to_contain_text("too large", timeout=120_000)
            assert page.evaluate("window.fed") <= most
