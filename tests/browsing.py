"""Open a page in the browser, and watch what it does."""

from contextlib import contextmanager

PHONE = 360


@contextmanager
def opened(browser, path, width=PHONE):
    """The page, and a list of whatever it asked for or complained of."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.route(lambda url: not url.startswith("file:"), lambda route: route.abort())
    page.on(
        "request", lambda request: request.is_navigation_request() or events.append(request.url)
    )
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.goto(path.as_uri())
    yield page, events
    page.close()
