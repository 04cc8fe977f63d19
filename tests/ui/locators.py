"""A page and locators in the spelling that Tiercel and Playwright share, with the ids that each must find.

Run as a module in Playwright's environment, this prints what Playwright finds.
"""

import json
import os
import re

PAGE = """
<style>.icon::before { content: "Star " } .gone { display: none }</style>
<header id=banner><nav id=nav aria-label=Main><a id=home href=/>Home</a><a id=anchor>Anchor</a></nav></header>
<main id=main>
<h1 id=h1>Shop</h1><h2 id=h2>  Fresh
  <b id=bold>fruit</b> </h2><div id=h3 role=heading aria-level=3>Deals</div>
<article id=article><header id=inner>In</header></article>
<button id=save>Save</button><button id=all>Save all</button><button id=off disabled>Off</button>
<button id=gone class=gone>Save</button><div aria-hidden=true><button id=muted>Save</button></div>
<button id=star class=icon>it</button><button id=close aria-label=Close>×</button>
<button id=pictured><img id=bin alt=Bin><span class=gone>secret</span></button>
<button id=blocks><div>Two</div><div>lines</div></button><button id=titled title=Tip></button>
<span id=word hidden>Remove</span><button id=pointed aria-labelledby="word pointed">row</button>
<input id=submit type=submit><input id=send type=button value=Send>
<div id=toggle role=button aria-pressed=true aria-expanded=false>Toggle</div>
<label for=mail>E-mail</label><input id=mail type=email placeholder="you@example.com">
<label>Age <input id=age type=number></label><input id=query type=search placeholder="Find things">
<label><input id=agree type=checkbox checked>Repeat <input id=times value=3 aria-label=Times> times</label>
<input id=news type=checkbox aria-label=News><textarea id=notes aria-labelledby=h1></textarea>
<select id=size aria-label=Size><option id=small>Small<option id=large selected>Large</select>
<fieldset id=group><legend>Delivery</legend></fieldset><img id=decor alt="">
<table id=table><caption>Prices</caption><tr id=head><th id=what>What<th id=cost>Cost
<tr id=apple data-testid=row><th id=name>Apple<td id=one>1 <button id=buy1>Buy</button>
<tr id=pear data-testid=row-2><td>Pear<td id=two>2 <button id=buy2>Buy</button></table>
<ul id=list><li id=li1>删除 "一"<li id=li2 class="a,b">it's [two]<li id=li3 class=gone>three</ul>
<div id=host><template shadowrootmode=open><p id=shade>Shade <button id=deep>Deep</button></p></template></div>
<script>"Shop"</script></main>
"""

LOCATORS = {
    "get_by_role('button', name='Save')": "save all",
    "get_by_role('button', name='Save', exact=True)": "save",
    "get_by_role('button', name='save', exact=True)": "",
    "get_by_role('button', name='Save', exact=True, include_hidden=True)": "save gone muted",
    "get_by_role('button', name=re.compile('^s.*L$', re.I))": "all",
    "get_by_role('button', name='Star it', exact=True)": "star",
    "get_by_role('button', name='Close')": "close",
    "get_by_role('button', name='Bin', exact=True)": "pictured",
    "get_by_role('button', name='Two lines')": "blocks",
    "get_by_role('button', name='Tip')": "titled",
    "get_by_role('button', name='Remove row')": "pointed",
    "get_by_role('button', name='Submit')": "submit",
    "get_by_role('button', name='Deep')": "deep",
    "get_by_role('button', disabled=True)": "off",
    "get_by_role('button', pressed=True, expanded=False)": "toggle",
    "get_by_role('link')": "home",
    "get_by_role('banner')": "banner",
    "get_by_role('navigation', name='Main')": "nav",
    "get_by_role('heading')": "h1 h2 h3",
    "get_by_role('heading', level=3)": "h3",
    "get_by_role('heading', name='Fresh fruit', exact=True)": "h2",
    "get_by_role('textbox')": "mail times notes",
    "get_by_role('textbox', name='E-mail')": "mail",
    "get_by_role('textbox', name='Shop')": "notes",
    "get_by_role('spinbutton', name='Age', exact=True)": "age",
    "get_by_role('searchbox', name='Find things')": "query",
    "get_by_role('checkbox', name='Repeat 3 times')": "agree",
    "get_by_role('checkbox', checked=False)": "news",
    "get_by_role('combobox', name='Size')": "size",
    "get_by_role('option', selected=True)": "large",
    "get_by_role('group', name='Delivery')": "group",
    "get_by_role('img')": "bin",
    "get_by_role('table', name='Prices')": "table",
    "get_by_role('columnheader')": "what cost",
    "get_by_role('rowheader')": "name",
    "get_by_role('cell', name='2 Buy')": "two",
    "get_by_role('row', name='Pear').get_by_role('button')": "buy2",
    "get_by_role('listitem')": "li1 li2",
    "get_by_text('shop')": "h1",
    "get_by_text('Fresh fruit')": "h2",
    "get_by_text('fruit')": "bold",
    "get_by_text('Save', exact=True)": "save gone muted",
    "get_by_text(re.compile(r'^Save \\w+$'))": "all",
    "get_by_text('Send')": "send",
    "get_by_text('删除 \"一\"')": "li1",
    'get_by_text("it\'s [two]")': "li2",
    "get_by_text('Shade Deep')": "shade",
    "get_by_label('e-mail')": "mail",
    "get_by_label('Age')": "age",
    "get_by_label('Shop', exact=True)": "notes",
    "get_by_label('News')": "news",
    "get_by_placeholder('find')": "query",
    "get_by_alt_text('Bin')": "bin",
    "get_by_title('Tip')": "titled",
    "get_by_test_id('row')": "apple",
    "locator('#host button')": "deep",
    "locator('main > div > p > button, #h1 + h2')": "h2 deep",
    "locator('[class=\"a,b\"]')": "li2",
    "locator('li:not(#li1, #li2)')": "li3",
    "locator('#table').locator('main td')": "",
    "locator('#list').locator('> li').nth(1)": "li2",
    "locator('li').last": "li3",
    "locator('li').nth(7)": "",
    "locator('li').filter(visible=True).last": "li2",
    "locator('tr', has_text='pear')": "pear",
    "locator('tr').filter(has_not_text='Buy')": "head",
    "locator('tr').filter(has=page.locator('#buy1'))": "apple",
    "locator('tr').filter(has_not=page.get_by_role('button'))": "head",
    "locator('#h2').or_(page.locator('#h1'))": "h1 h2",
    "get_by_role('button').and_(page.get_by_title('Tip'))": "titled",
    "locator('#bold').locator('..')": "h2",
    "locator('//h1')": "h1",
    "locator('text=Deals')": "h3",
}


def found_by_each(page):
    page.set_content(PAGE)
    locators = {source: eval(f"page.{source}", {"page": page, "re": re}) for source in LOCATORS}
    return {
        source: " ".join(one.get_attribute("id") for one in found.all()) for source, found in locators.items()
    }


if __name__ == "__main__":
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ["TIERCEL_BROWSER"])
        print(json.dumps(found_by_each(browser.new_page())))
