"""The HTML report as people use it: for an answer, on paper, on a phone, and with the keyboard."""

import base64
import re

import pytest
from conftest import execute, ringside
from made_up import case, detailed_case, kernel, summary, write_run
from nights import id_of, name_of, step, write_nights
from pages import SIZES, emulated, sweep, texts
from pair_tables import link_rows, pair_table, write_links_run

LONG_KERNEL = "void ringside::kernels::" + "two_shot_all_reduce<__nv_bfloat16, Sum, 8>" * 3
ENTER, RIGHT, DOWN = "\ue007", "\ue014", "\ue015"


def rows_of(find, table):
    return [texts(row.find_elements("css selector", "td")) for row in find(f"{table} tbody tr")]


def busy_run(folder, scale=1, **run):
    """Thirty cases with long ids, of which the last has thirty kernels."""
    suffix = "/dtype=bf16/mode=throughput/algorithm=two_shot"
    cases = [
        case(size, scale * (1234.5 + size / 100), backend=backend, suffix=suffix, skew_us=1.5)
        for backend in ("nccl", "peer", "mpi", "one", "two")
        for size in SIZES
    ]
    cases[-1]["kernels"] = [kernel(f"{LONG_KERNEL}{i}", "dispatch", 100.5 + i) for i in range(30)]
    cases[-1]["ranks"] = [{"rank": r, "time_us": summary(t), "late_us": r} for r, t in enumerate([9, 12, 10])]
    return write_run(folder, cases, hosts=[{"name": "node7", "ranks": [0, 1, 2]}], **run)


def named_links(folder, hosts=5):
    table = pair_table(hosts, lambda a, b: 0.5 if (a, b) == (1, 2) else 1)
    return write_links_run(folder, re.sub(r"\bn(\d+)", r"gpu-node-\1.cluster.example.com", table))


def test_two_runs_give_before_after_and_change_with_what_differs(show, tmp_path):
    write_run(tmp_path / "a", [case(1, 10), case(2, 10), case(3, 10), case(4, 10)], versions={"nccl": "2.27"})
    write_run(tmp_path / "b", [case(1, 9), case(2, 11), case(3, 15), case(5, 7)], versions={"nccl": "2.28"})
    find = show(tmp_path / "a", tmp_path / "b")
    first = find(".answer")[0]
    assert first.text.startswith("b against a: 1 missing, 2 slower, 1 faster, 1 new; 14.1% slower overall")
    assert "versions.nccl: 2.27 -> 2.28" in first.text and first.rect["y"] + first.rect["height"] < 400
    rows = [[cell.split("=")[-1] for cell in row[:4]] for row in rows_of(find, "#comparison")]
    assert rows == [
        ["3", "+50.0%", "10", "15"],
        ["2", "+10.0%", "10", "11"],
        ["1", "-10.0%", "10", "9"],
        ["4", "a", "10"],
        ["5", "b", "7"],
        ["versions.nccl", "2.27", "2.28"],
    ]


def test_a_curve_keeps_its_colour_across_runs_and_ticks_and_few_share_a_chart(show, tmp_path):
    find = show(busy_run(tmp_path / "a"), busy_run(tmp_path / "b", 1.2))

    def pens():
        keys = [each.find_element("css selector", "path") for each in find("#curves .legend li")]
        looks = [(key.get_dom_attribute("stroke"), key.get_dom_attribute("stroke-dasharray")) for key in keys]
        return dict(zip(texts(find("#curves .legend li")), looks, strict=True))

    before = pens()
    assert len(before) == 10 and [len(each.find_elements("tag name", "li")) for each in find(".panel")] == [
        6,
        4,
    ]
    assert before["a peer"][0] == before["b peer"][0] != before["b nccl"][0]
    assert before["a peer"][1] != before["b peer"][1]
    find("#runs input")[0].click()
    assert pens() == {label: pen for label, pen in before.items() if label.startswith("b ")}


def test_the_trend_marks_the_night_and_lists_what_vanished(show, tmp_path):
    def slowdown(night, size):
        return None if size == 4096 and night >= 35 else step(20, 1.25)(night, size)

    def edit(night, run):
        run["versions"] = {"nccl": "2.28" if night >= 20 else "2.27"}

    find = show(write_nights(tmp_path / "nights", 40, slowdown, noise=0, edit=edit))
    assert "fail: 1 slower, 1 vanished" in find(".answer")[0].text
    assert [row[:4] for row in rows_of(find, "#trend")] == [
        [id_of(1024), "+25.0%", name_of(20), "step"],
        [id_of(4096), "", name_of(35), "vanished"],
    ]
    assert texts(find("#trend .mark")) == [f"{name_of(20)}: step +25.0%"]
    point = find("#trend .point")[20].rect
    assert find("#trend .mark path")[0].rect["x"] == pytest.approx(point["x"] + point["width"] / 2, abs=2)
    assert "versions.nccl: 2.27 → 2.28" in find("#trend-case li")[0].text
    find("#trend td button")[1].click()
    assert texts(find("#trend .mark")) == [f"{name_of(35)}: vanished"]


def test_on_paper_every_row_and_figure_is_whole(browser, show, tmp_path):
    find = show(busy_run(tmp_path / "a-run-with-a-long-name"), busy_run(tmp_path / "b", 1.2))
    with emulated(browser, 688, "print"):
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 688
    a4 = {"paperWidth": 8.27, "paperHeight": 11.69}
    (tmp_path / "a4.pdf").write_bytes(
        base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", a4)["data"])
    )
    printed = execute(["pdftotext", tmp_path / "a4.pdf", "-"]).stdout.split()
    figures = texts(find("#cases td.number:nth-child(n+5), #detail td.number, #comparison td.number"))
    assert len(figures) > 600 and printed.count("p99") > 1  # the heading, on each page of the table
    assert [each for each in set(figures) - {""} if printed.count(each) < figures.count(each)] == []


@pytest.mark.parametrize("width", [390, 820])
def test_on_a_small_screen_ids_and_charts_can_be_read(browser, show, tmp_path, width):
    host = {"name": "h", "gpus": [{"name": "gpu0", "switches": ["a", "b"]}]}
    runs = [busy_run(tmp_path / name, topology=[host]) for name in "abc"]
    show(*runs, named_links(tmp_path / "links", 17))
    measure = """
        const least = (selector, value) => Math.min(...[...document.querySelectorAll(selector)].map(value));
        return [document.documentElement.scrollWidth,
                least(".chart text", (text) => parseFloat(getComputedStyle(text).fontSize) *
                                               Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)),
                least("tr:not(.more) td button", (id) => id.closest("td").offsetWidth)];"""
    with emulated(browser, width):
        page_width, text_px, id_px = browser.execute_script(measure)
    assert page_width <= width and text_px > 10.9 and id_px > 150


def test_a_heat_map_gives_the_figures_of_its_table_without_a_mouse(show, tmp_path):
    find = show(named_links(tmp_path / "links"))
    rates = {(row["from"], row["to"]): float(row["bandwidth_gb_s"]) for row in link_rows(tmp_path / "links")}
    assert texts(find(".heat .end")) == [f"gpu-node-{i}" for i in range(5)]
    assert [float(text) for text in texts(find(".heat .pair + text"))] == list(rates.values())

    def chosen():
        sender, receiver, rate = re.match(r"(\S+) → (\S+): (\S+) GB/s", find(".readout")[0].text).groups()
        assert float(rate) == rates[sender, receiver]
        return sender[9] + receiver[9]

    assert chosen() == "12"
    find(".heat")[0].send_keys(DOWN, RIGHT)
    assert chosen() == "34"
    find(".heat .pair")[0].click()
    assert chosen() == "01"


def test_the_largest_kernels_come_first_and_the_slowest_rank_is_named(browser, show, tmp_path):
    find = show(busy_run(tmp_path / "run"))
    times = [float(text) for text in texts(find("#detail td:nth-child(5)"))]
    assert times == sorted(times, reverse=True) and find("#detail tbody tr")[0].is_displayed()
    assert browser.execute_script(
        "return [...document.querySelectorAll('.table')].every((t) => t.scrollHeight <= t.clientHeight)"
    )
    assert not find("#detail tbody tr")[-1].is_displayed()
    find("#detail .show-all")[0].click()
    assert find("#detail tbody tr")[-1].is_displayed()
    assert find(".slowest")[0].text.startswith("The slowest is rank 1 on node7, at 12 µs")


def test_the_filter_takes_sizes_and_any_letter_case_and_says_what_it_found(show, tmp_path):
    sizes = [6 << 20, 256 << 20, 256 << 10]
    find = show(write_run(tmp_path / "run", [case(s, 9, backend=b) for b in ("nccl", "peer") for s in sizes]))
    for query, count in {
        "256 MiB": 2,
        "NCCL": 3,
        "Peer 256m": 1,
        "6 mib": 2,
        "size=262144": 2,
        "tree": 0,
    }.items():
        find("#cases input")[0].clear()
        find("#cases input")[0].send_keys(query)
        assert len(find("#cases tbody tr")) == count
        assert find("#cases p")[0].text.startswith(f"{count} of 6 match" if count else "None of the 6 cases")


def test_enter_opens_a_point_and_back_returns_within_the_page(browser, show, tmp_path):
    find = show(write_run(tmp_path / "run", sweep("peer")))
    at_first = find("#detail h3")[0].text
    find("#curves .point")[0].send_keys(RIGHT)
    browser.switch_to.active_element.send_keys(ENTER)
    assert find("#detail h3")[0].text.endswith("size=4096")
    browser.refresh()
    assert find("#detail h3")[0].text.endswith("size=4096")
    browser.back()
    assert browser.current_url.endswith("page.html") and find("#detail h3")[0].text == at_first


def test_the_page_of_a_year_is_small_and_opens(browser, tmp_path):
    for night in range(365):
        cases = [detailed_case(16 * (i + 1), 12.345 if night >= 300 else 10.123) for i in range(200)]
        write_run(tmp_path / "year" / name_of(night), cases)
    assert ringside("report", tmp_path / "year", "--html", tmp_path / "page.html").returncode == 0
    assert (tmp_path / "page.html").stat().st_size < 20e6
    browser.get((tmp_path / "page.html").as_uri())
    assert len(browser.find_elements("css selector", "#trend .point")) == 365
