"""Numeric variables in the console."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.test_console import card
from tests.http.service import on_file
from tests.numbers.test_interfaces import KILN


@pytest.mark.parametrize("watch", ["[Heat, Burner, Fuel before]", "[Heat]"])
def test_readings_and_surprises_are_in_the_sensors_own_units(page, tmp_path, watch):
    model = tmp_path / "kiln.yaml"
    model.write_text(re.sub("watch: .*", f"watch: {watch}", KILN.read_text()))
    with on_file(tmp_path, model=model) as service:
        service.post({"readings": {"Fuel": 42, "Heat": 1040}})
        page.goto(f"{service.url}/#/?pir=kiln")
        expect(card(page, "Current answer")).to_contain_text(re.compile(r"Heat\s*reads\s*1,040"))
        expect(card(page, "Belief over time")).to_have_count(int("Burner" in watch))
        surprise = card(page, "Activity").get_by_role("listitem").filter(has_text="of Heat")
        expect(surprise).to_contain_text("was 102 above the expected 938 ± 13.")
        surprise.get_by_role("button").click()
        expect(page.get_by_role("dialog")).to_contain_text("standard deviations off, and the limit is 4.")
        page.keyboard.press("Escape")

        page.get_by_role("button", name="Pin the source of Fuel").click()
        expect(page.get_by_role("dialog").get_by_role("radio")).to_have_count(3)
        page.keyboard.press("Escape")

        page.get_by_role("link", name="Network").click()
        expect(page.locator(".node")).to_have_count(4)
        page.get_by_label("Find a variable").fill("Heat")
        for shown in (page.locator(".node.selected"), card(page, "Heat")):
            expect(shown).to_contain_text(re.compile(r"reads\s*1,040\s*expected\s*938 ± 13"))
        expect(page.locator(".node").filter(has_text="<b>Draught</b>")).to_contain_text("1.25 ± 0.25")
