import pytest

from tiercel import expect

ROWS = "table.rows-and-columns tbody tr"


def test_the_home_page_leads_to_the_table(ui, services):
    ui.goto(services["site"].url)
    ui.find("a[href='/birds/birds']").click()
    expect(ui.find(ROWS)).to_have_count(8)
    assert "8 rows" in ui.js("document.title")


def test_a_filter_narrows_the_table(ui, services):
    ui.goto(f"{services['site'].url}/birds/birds?family=Pandionidae")
    expect(ui.find(ROWS)).to_have_count(1)
    ui.find("input[name=_filter_value_1]").fill("Falconidae")
    ui.role("button", "Apply").click()
    expect(ui.find(ROWS)).to_have_count(4)


def test_the_api_knows_the_widest_bird(services, shared):
    answer = services["site"].http.get("/birds/birds.json?_sort_desc=wingspan_cm&_shape=array")
    shared["widest"] = answer.json()[0]["name"]
    assert shared["widest"] == "Golden eagle"


@pytest.mark.depends("test_the_api_knows_the_widest_bird")
def test_a_query_can_use_the_plugin(ui, services, shared):
    ui.goto(
        f"{services['site'].url}/birds?sql=select feet(wingspan_cm) as span from birds where name = :name"
    )
    ui.find("input[name=name]").fill(shared["widest"])
    ui.find("input[name=name]").press("Enter")
    expect(ui.find("td.col-span")).to_have_text("6 ft 11 in")
    expect(ui.role("button", "Run SQL")).to_be_visible()
