"""The HTML report, rendered in Chromium. Set ILP_SCREENSHOTS to a directory to keep the screenshots."""

import os
import shutil
from pathlib import Path

import ilp
import pytest
from playwright.sync_api import sync_playwright

KB_DIRECTORY = Path(__file__).resolve().parents[2] / "kb"
SHOP_DIRECTORY = KB_DIRECTORY / "shop"
OFFLINE_FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TASKS = {
    "shop": ("shop", {"target": "returned"}),
    "boost": ("shop", {"target": "returned", "method": "boost"}),
    "policy": ("policy.pl", {}),
    "birds": ("birds.pl", {}),
}

# Returns the minimum WCAG contrast ratio between any text and its background.
MIN_CONTRAST_SCRIPT = """() => {
    const context = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});

    // Composites `colours` in order, and returns the relative luminance plus WCAG's offset of 0.05.
    function computeLuminance(colours) {
        for (const colour of colours) {
            context.fillStyle = colour;
            context.fillRect(0, 0, 1, 1);
        }
        const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data]
            .map(byte => byte / 255)
            .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    }

    function listBackgrounds(node) {
        return node ? [...listBackgrounds(node.parentElement), getComputedStyle(node).backgroundColor] : [];
    }

    function hasText(node) {
        return [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim());
    }

    function computeContrast(node) {
        const style = getComputedStyle(node);
        const background = computeLuminance(listBackgrounds(node));
        const foreground = computeLuminance([node instanceof SVGElement ? style.fill : style.color]);
        return Math.max(foreground / background, background / foreground);
    }

    return Math.min(...[...document.body.querySelectorAll('*')].filter(hasText).map(computeContrast));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium_path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=OFFLINE_FLAGS)


@pytest.fixture
def open_page(browser, tmp_path):
    """Yields a function that opens HTML as a file. Fails on any other request and on any console message."""
    path = tmp_path / "report.html"
    requested_urls = set()
    console_messages = []

    def open_html(html, width=1000, color_scheme="light"):
        path.write_text(html, encoding="utf-8")
        viewport = {"width": width, "height": 800}
        page = browser.new_page(viewport=viewport, color_scheme=color_scheme, offline=True)
        page.on("request", lambda request: requested_urls.add(request.url))
        page.on("console", lambda message: console_messages.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_html
    assert requested_urls <= {path.as_uri()}
    assert console_messages == []


def render_report(task_name):
    input_name, settings = TASKS[task_name]
    input_path = KB_DIRECTORY / input_name
    return ilp.learn(input_path, **settings).report(input_path)


@pytest.mark.parametrize("width", [380, 1000])
@pytest.mark.parametrize("color_scheme", ["light", "dark"])
@pytest.mark.parametrize("task_name", TASKS)
def test_page_has_enough_contrast_and_fits_the_viewport(open_page, tmp_path, task_name, color_scheme, width):
    page = open_page(render_report(task_name), width, color_scheme)
    screenshot_directory = Path(os.environ.get("ILP_SCREENSHOTS", tmp_path))
    page.screenshot(path=screenshot_directory / f"{task_name}-{color_scheme}-{width}.png", full_page=True)
    red_channel = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red_channel) < 128) == (color_scheme == "dark")
    assert page.evaluate(MIN_CONTRAST_SCRIPT) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")


def test_bars_and_confusion_matrix_match_the_evaluation_metrics(open_page):
    theory = ilp.learn(SHOP_DIRECTORY, target="returned")
    page = open_page(theory.report(SHOP_DIRECTORY))
    metrics = theory.evaluate(SHOP_DIRECTORY)
    for rule_number, rule in enumerate(metrics["rules"], 1):
        covered_count = rule["positives"] + rule["negatives"]
        for css_class, expected_fraction in [
            ("coverage", covered_count / metrics["examples"]),
            ("precision", rule["positives"] / covered_count),
        ]:
            bar = page.locator(f"#rule-{rule_number} .{css_class}")
            filled_fraction = bar.locator("span").bounding_box()["width"] / bar.bounding_box()["width"]
            assert filled_fraction == pytest.approx(expected_fraction, abs=0.002)
    expected_cells = [str(count) for row in metrics["confusion"].values() for count in row.values()]
    assert page.locator(".cell").all_inner_texts() == expected_cells
    assert page.locator("svg .card").count() == 5
    assert page.locator("svg .link.used").count() == 4

    page.click("#rule-1 summary")
    key_cell = page.locator("#rule-1 .misclassified td").first
    assert key_cell.is_visible()
    explanation = theory.explain(key_cell.inner_text(), SHOP_DIRECTORY)
    assert "is yes" in explanation
    assert "Its label is no" in explanation


def test_exception_is_indented_inside_its_rule(open_page):
    page = open_page(render_report("birds"))
    left_offsets = [
        page.locator(f"[id='rule-{number}'] > pre").bounding_box()["x"] for number in ("1", "1.1", "1.1.1")
    ]
    assert left_offsets[0] < left_offsets[1] < left_offsets[2]
    assert page.locator("#rule-1 article article").count() == 1


def test_markup_in_the_data_is_escaped(open_page):
    markup = '</title></style></svg><img src=x onerror="alert(1)"><script>&amp;'
    rows = range(60)
    columns = {
        f"{markup} id": [f"{markup}{row}" for row in rows],
        markup: [markup if row % 2 else "plain" for row in rows],
        "<b>label": [markup if row % 2 and row != 1 else "no" for row in rows],
    }
    tables = {"<i>table": columns}
    page = open_page(ilp.learn(tables, target="<b>label").report(tables))
    assert page.locator("img, script").count() == 0
    assert page.locator("#rule-1 .sentence").inner_text().count(markup) == 3
    assert markup in page.locator("#rule-1 .misclassified").text_content()
    assert "<i>table" in page.title()
    assert "<i>table" in page.locator("svg").text_content()
