"""The page's main path in Firefox. Playwright drives only its own build, so this goes through Selenium."""

import shutil

import pytest
from browsing import Server, png
from stand_ins import StandIn


def test_the_main_path(tmp_path):
    firefox, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not firefox or not geckodriver:
        pytest.skip("needs Firefox and geckodriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    options.add_argument("--headless")
    (tmp_path / "photo.png").write_bytes(png(400))
    with (
        Server([StandIn("open"), StandIn("choice")]) as server,
        webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as browser,
    ):

        def find(selector):
            return browser.find_element("css selector", selector)

        browser.implicitly_wait(30)
        browser.get(server.address)
        find("#file").send_keys(str(tmp_path / "photo.png"))
        browser.switch_to.active_element.send_keys("Which?", webdriver.Keys.ENTER)
        assert (find("#answer").text, find("#captions .evidence").text) == ("400 wide (90%)", "dog1 60%")
        find("#steps button:nth-child(2)").click()
        assert find("#overlay .message") and "→" in find("#detail li").text

        server.stop()
        server.start()
        find("#mode-choose").click()
        find("#choice-question").send_keys("What is it?")
        find("#answers").send_keys("a bus\nit is ")
        find('#captions [data-name="cup1"]').click()
        find("#choose .go").click()
        assert (find("#answer").text, find("#captions .evidence").text) == ("it is [cup1] (70%)", "dog1 60%")
