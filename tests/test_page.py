"""The web page in Chromium, at desktop and phone width."""

import re

import pytest
from browsing import DESKTOP, PHONE, Server, assert_readable, chromium, overlapping, png, rectangles
from playwright.sync_api import expect
from stand_ins import LONG_QUESTION, StandIn

from deixis.web import guard

GIVE = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "given.png", {type: "image/png"}));
    const options = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    document.activeElement.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""
COPY_CELLS = """async ([bytes, text]) => navigator.clipboard.write([new ClipboardItem({
    "text/plain": new Blob([text], {type: "text/plain"}),
    "image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"}),
})])"""


def both_models(**options):
    return [StandIn("open", **options), StandIn("choice", **options)]


@pytest.fixture(scope="module")
def server():
    with Server(both_models()) as server:
        yield server


@pytest.fixture(scope="module")
def tab():
    """One for all the tests: opening a tab takes longer than a test does."""
    with chromium() as browser:
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        # Playwright starts to intercept pickers without waiting, so a key pressed right after it could come first.
        page.on("filechooser", lambda _: None)
        yield page


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(request, tab, server):
    errors, tab.posts = [], []

    def note_request(sent):
        if not sent.url.startswith(("http://127.0.0.1:", "data:")):
            errors.append(sent.url)
        if sent.method == "POST":
            tab.posts.append(sent.url.rsplit("/", 1)[1])

    def note_error(error):
        errors.append(error)

    tab.on("pageerror", note_error)
    tab.on("request", note_request)
    tab.set_viewport_size(request.param)
    tab.mouse.move(0, 0)
    tab.goto(server.address)
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.remove_listener("pageerror", note_error)
    tab.remove_listener("request", note_request)
    assert not errors


class Held:
    """Requests that wait until the test lets them go."""

    def __init__(self, page, ending):
        self.page, self.routes = page, []
        page.route(f"**/{ending}", lambda route: self.routes.append(route))

    def wait_for(self, count):
        for _ in range(1000):
            if len(self.routes) >= count:
                return
            self.page.wait_for_timeout(20)
        pytest.fail(f"only {len(self.routes)} of {count} requests came")

    def release(self, index, **reply):
        """Returns once the page has had the reply."""
        self.wait_for(index + 1)
        route = self.routes[index]
        with self.page.expect_request_finished(lambda sent: sent == route.request):
            route.fulfill(**reply) if reply else route.continue_()
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 30)))")


def pick(page, width=400, height=300, wait=True):
    name = f"{width}.png"
    page.set_input_files("#file", {"name": name, "mimeType": "image/png", "buffer": png(width, height)})
    if wait:
        expect(page.locator("#status")).to_have_text(name)


def ask(page, question, answer=None):
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")
    if answer:
        expect(page.locator("#asked")).to_have_text(question)
        expect(page.locator("#answer")).to_contain_text(answer)


def keys(page, *presses):
    for key in presses:
        page.keyboard.press(key)


def tab_to(page, locator, key="Tab"):
    for _ in range(40):
        page.keyboard.press(key)
        if locator.evaluate("node => node === document.activeElement"):
            return
    pytest.fail(f"the keyboard does not reach {locator}")


def open_choices(page):
    """By keyboard, from a new photo to the question of multiple choice."""
    pick(page)
    keys(page, "Shift+Tab", "Enter", "Tab")
    expect(page.locator("#choice-question")).to_be_focused()


def choose(page, question="What is it?", answers="a\nb\nc\nd", rationales=""):
    open_choices(page)
    for text in (question, answers, rationales):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")


def labels(page):
    return page.locator("#captions span")


def test_after_a_restart_the_page_sends_its_photo_again(page):
    with Server(both_models()) as own:
        page.goto(own.address)
        pick(page)
        ask(page, "First?", "400 wide")
        own.stop()
        ask(page, "Second?")
        expect(page.get_by_role("alert")).to_contain_text("The server is down")
        own.start()
        ask(page, "Second?", "400 wide")
        expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
        assert page.posts.count("scenes") == 2
        pick(page)  # the same file again
        expect(page.locator("#history button")).to_have_text([re.compile("Second"), re.compile("First")])
        assert page.posts.count("scenes") == 3


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_picking_a_photo_again_after_giving_another(page, way, tmp_path):
    (first := tmp_path / "first.png").write_bytes(png(400))
    page.set_input_files("#file", first)
    page.evaluate(GIVE, [way, list(png(500))])
    ask(page, "Which?", "500 wide")
    expect(page.locator("#status")).to_have_text("given.png")
    assert page.locator("#file").input_value() == ""  # or a real picker would report no change
    page.set_input_files("#file", first)
    ask(page, "Which now?", "400 wide")
    expect(page.locator("#status")).to_have_text("first.png")


@pytest.mark.parametrize("old_reply", [{}, {"status": 400, "json": {"detail": "old"}}], ids=["answer", "error"])
def test_a_question_waits_for_its_photo_and_old_replies_never_show(page, old_reply):
    pick(page)
    questions, uploads = Held(page, "ask"), Held(page, "scenes")
    ask(page, "About the old one?")
    questions.wait_for(1)
    pick(page, 500, wait=False)
    ask(page, "About the new one?")
    questions.release(0, **old_reply)
    expect(page.locator("#busy")).to_be_visible()
    assert "old" not in page.locator("body").inner_text()
    uploads.release(0)
    questions.release(1)
    expect(page.locator("#answer")).to_contain_text("500 wide")
    expect(page.locator("#history button")).to_have_count(1)


def test_a_refused_file_leaves_the_last_photo_and_its_answer(page, monkeypatch):
    pick(page)
    ask(page, "Which?", "400 wide")
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1 << 20)
    for data, message in ((b"text", "<script>.jpg: not an image"), (bytes(2 << 20), "over the limit of 1 MB")):
        page.set_input_files("#file", {"name": "<script>.jpg", "mimeType": "image/jpeg", "buffer": data})
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator("#status")).to_have_text("400.png")
        expect(page.locator("#answer")).to_contain_text("400 wide")


def test_the_answer_stays_when_its_tab_or_a_box_is_pressed(page):
    pick(page)
    ask(page, "Which?", "400 wide")
    evidence = ["dog1 60%", "the bottom right 25%", "the whole picture 15%"]
    page.locator("#mode-ask").click()
    expect(labels(page)).to_have_text(evidence)
    page.locator('#overlay [data-name="cup1"]').click()
    expect(labels(page)).to_have_text([*evidence, "cup1"])
    expect(page.locator("#overlay .picked")).to_have_attribute("data-region", "cup1")
    expect(page.locator("#answer")).to_be_visible()


def test_typing_survives_a_reply_and_a_question_is_asked_once(page):
    pick(page)
    questions = Held(page, "ask")
    page.keyboard.type("First?")
    keys(page, "Enter", "Enter")
    expect(page.locator("#ask")).to_have_attribute("aria-busy", "true")
    expect(page.locator("#busy")).to_be_visible()
    page.keyboard.type("And the")
    questions.release(0)
    expect(page.locator("#ask")).to_have_attribute("aria-busy", "false")
    page.keyboard.type(" second?")
    expect(page.locator("#question")).to_have_value("And the second?")

    page.locator("#ask .go").hover()
    page.mouse.down()
    page.mouse.up()
    questions.release(1)  # the answer comes even before the second click
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("#answer")).to_be_visible()
    assert page.posts.count("ask") == 2


def test_a_choice_shows_its_evidence(page):
    choose(page, rationales="one\ntwo")
    expect(page.locator("#answer")).to_have_text("d (70%)")
    expect(page.locator("#rationale")).to_have_text("Because two (70%)")
    expect(page.locator("#detail .bar")).to_have_count(4)
    expect(labels(page).first).to_have_text("dog1 60%")
    page.get_by_role("button", name="Rationale's evidence").click()
    expect(labels(page).first).to_have_text("person1 60%")


def test_every_name_on_the_photo_tags_its_own_box(page):
    with Server(both_models(objects=40)) as own:
        page.goto(own.address)
        open_choices(page)
        names, boxes = labels(page).all_text_contents(), rectangles(labels(page))
        assert len(names) >= 25 and not overlapping(boxes)
        for name in names[::3]:
            labels(page).get_by_text(name, exact=True).click()
        expect(page.locator("#choice-question")).to_have_value("".join(f"[{name}]" for name in names[::3]))
        expect(page.locator("#objects button")).to_have_count(40)


def test_a_tag_goes_where_the_cursor_was(page):
    open_choices(page)
    page.keyboard.type("What is it?")
    keys(page, "Tab")
    dog = page.get_by_role("button", name="dog1")
    tab_to(page, dog, "Shift+Tab")
    expect(page.locator("#overlay .picked")).to_have_attribute("data-region", "dog1")
    keys(page, "Enter")
    page.keyboard.type(" runs\n sits")
    keys(page, "Home")
    tab_to(page, page.get_by_role("button", name="cup1"), "Shift+Tab")
    keys(page, "Enter")
    expect(page.locator("#answers")).to_have_value("[dog1] runs\n[cup1] sits")
    expect(page.locator("#choice-question")).to_have_value("What is it?")

    keys(page, "Shift+Tab")  # this selects the whole question
    dog.click()
    expect(page.locator("#choice-question")).to_have_value("What is it?[dog1]")


def test_a_result_names_its_question_and_goes_when_stale(page):
    choose(page, "First?")
    expect(page.locator("#asked")).to_have_text("First?")
    expect(page.locator("#answer")).to_have_text("d (70%)")
    keys(page, "Shift+Tab", "Shift+Tab", "x")
    expect(page.locator("#result")).to_be_empty()
    expect(page.locator("#overlay .evidence")).to_have_count(0)

    choices = Held(page, "choose")
    keys(page, "Tab", "Tab", "Enter", "Shift+Tab", "Shift+Tab", "y", "Tab", "Tab", "Enter")
    choices.release(1)
    choices.release(0)
    expect(page.locator("#answer")).to_have_text("dxy (70%)")
    keys(page, "Enter")
    choices.release(2, status=400, json={"detail": "a fault"})
    expect(page.get_by_role("alert")).to_have_text("a fault")
    expect(page.locator("#result")).to_be_empty()


def test_a_slow_answer_does_not_replace_a_newer_one(page):
    pick(page)
    questions = Held(page, "ask")
    ask(page, "Slow?")
    ask(page, "Quick?")
    questions.release(1)
    questions.release(0)
    expect(page.locator("#asked")).to_have_text("Quick?")
    page.locator("#history").get_by_text("Slow?").click()
    expect(page.locator("#asked")).to_have_text("Slow?")


def test_pasted_cells_are_text(page):
    open_choices(page)
    page.keyboard.type("Which?")
    page.evaluate(COPY_CELLS, [list(png(500)), "red\tgreen\r\nblue\r\n"])
    keys(page, "Tab", "ControlOrMeta+v")
    expect(page.locator("#answers")).to_have_value("red\tgreen\nblue\n")
    keys(page, "Tab", "Tab", "Enter")
    expect(page.locator("#detail .bar > :first-child")).to_have_text(["red", "green", "blue"])
    assert page.posts.count("scenes") == 1


def test_a_bare_label_tags_the_only_such_box(page):
    choose(page, "What is [person] doing?", "sitting\npatting [dog]")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"\[person1\].*\[person2\]"))
    keys(page, "Shift+Tab", "Shift+Tab", "Shift+Tab")
    page.keyboard.type("What is [person2] doing?\n")
    expect(page.locator("#answer")).to_contain_text("patting [dog]")


def test_the_printed_address_works_in_a_tab_that_was_refused(page):
    with Server(both_models(), token="a b&c") as own:
        page.goto(own.address)
        pick(page, wait=False)
        expect(page.locator("#status")).to_contain_text("not sent")
        expect(page.get_by_role("alert")).to_contain_text("needs its token")
        page.goto(f"{own.address}/#token=a%20b%26c")
        expect(page.locator("#picture")).to_be_visible()
        ask(page, "Which?", "400 wide")


@pytest.mark.parametrize("size", [(400, 300), (300, 900), (2400, 200)], ids=str)
def test_the_result_and_its_regions_are_in_view(page, size):
    def assert_in_view():
        expect(page.locator("#answer")).to_be_visible()
        parts = rectangles(page.locator("#frame, #result"))
        assert all(part["top"] >= -1 and part["bottom"] <= page.viewport_size["height"] + 1 for part in parts)
        assert not overlapping(parts) and not overlapping(rectangles(labels(page))) and labels(page).count() == 3
        assert_readable(page)
        if page.viewport_size == PHONE:
            targets = rectangles(page.locator("button:visible, input:visible, textarea:visible, summary:visible"))
            assert min(min(target["width"], target["height"]) for target in targets) >= 44

    pick(page, *size)
    ask(page, LONG_QUESTION)
    assert_in_view()
    page.locator("#mode-choose").click()
    for field, text in (("choice-question", "What is it?"), ("answers", "a\nb\nc\nd"), ("rationales", "one\ntwo")):
        page.locator(f"#{field}").fill(text)
    page.locator("#choose .go").click()
    assert_in_view()


def test_a_round_draws_and_names_every_end(page):
    pick(page)
    ask(page, "Is the dog brown?", "400 wide")
    page.get_by_role("button", name="Round 1").click()
    messages = page.locator("#detail li").all_text_contents()
    ends = {end for message in messages for end in re.fullmatch(r"(.+) → (.+) \d+%", message).groups()}
    assert ends == set(labels(page).all_text_contents()) and {"the centre", "the whole picture"} <= ends
    expect(page.locator("#overlay .outline")).to_have_count(len(ends))
    expect(page.locator("#overlay .message")).to_have_count(len(messages))
    words = [chip.split() for chip in page.locator(".words span").all_text_contents()]
    weights = [int(weight.rstrip("%")) for _, weight in words]
    assert {word for word, _ in words} == {"Is", "the", "dog", "brown?"} and weights == sorted(weights, reverse=True)


def test_unsure_is_shown_as_such(page):
    pick(page)
    ask(page, "¿De qué color es?", "Not sure: unfamiliar question")
    expect(page.locator("#result")).to_contain_text("unlike those that the model learnt from")
    expect(page.locator("#overlay .outline")).to_have_count(0)


def test_one_uncalibrated_model_with_an_own_list(page):
    with Server([StandIn("open", confidence=None)]) as own:
        page.goto(own.address)
        pick(page)
        expect(page.locator("#modes")).to_be_hidden()
        keys(page, "Tab", "Tab", "Enter", "Tab")
        page.keyboard.type("tile\nbrick")
        tab_to(page, page.locator("#question"), "Shift+Tab")
        page.keyboard.type("Which?\n")
        expect(page.locator("#answer")).to_have_text("brick")
        expect(page.locator("#detail .bar")).to_have_text("brick")


def test_the_main_path_by_keyboard_with_the_starters(page, answerer, chooser, photos):
    with Server([answerer, chooser]) as own:
        page.goto(own.address)
        keys(page, "Tab")
        with page.expect_file_chooser() as picker:
            keys(page, "Space")
        picker.value.set_files(photos / "chelsea.png")
        expect(page.locator("#question")).to_be_focused()
        page.keyboard.type("What animal is this?\n")
        expect(page.locator("#answer")).to_contain_text("cat (", timeout=180_000)
        page.keyboard.type("What color is the cat?\n")
        expect(page.locator("#detail .words")).to_contain_text("color")
        keys(page, "Shift+Tab", "Enter", "Tab")
        page.keyboard.type("What is ")
        tab_to(page, page.get_by_role("button", name="cat1"), "Shift+Tab")
        keys(page, "Enter", "?", "Tab")
        page.keyboard.type("a bus\na cat")
        keys(page, "Tab", "Tab", "Enter")
        expect(page.locator("#asked")).to_have_text("What is [cat1]?")
        expect(page.locator("#answer")).to_contain_text("a cat")
        expect(page.locator("#overlay .evidence").first).to_be_attached()
        tab_to(page, page.get_by_role("button", name="Show depth"), "Shift+Tab")
        keys(page, "Enter")
        expect(page.locator("#depth")).to_be_visible()
