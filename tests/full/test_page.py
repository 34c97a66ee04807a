"""The HTML report in a browser: what each section shows."""

from conftest import BUILD, SOURCE, execute
from made_up import AWKWARD, case, kernel, summary, unmeasured, working_alone, write_run
from made_up_cluster import write_cluster
from pages import SIZES, emulated, sweep, texts
from pair_tables import pair_table, write_links_run


def test_overlays_backends_with_units_spread_and_hover_values(browser, show, tmp_path):
    from selenium.webdriver import ActionChains

    find = show(write_run(tmp_path / "run", sweep("nccl") + sweep("peer", 0.5)))
    assert texts(find("#curves .legend li")) == ["nccl", "peer"]
    assert texts(find("#curves .title")) == [
        "size (bytes)",
        "time (µs)",
        "size (bytes)",
        "bus bandwidth (GB/s)",
    ]
    points = find("#curves .point")
    assert len(points) == len(find("#curves .spread")) == 24
    assert (
        points[0].rect["x"] < points[5].rect["x"]
        and points[5].rect["y"] < points[0].rect["y"] < points[6].rect["y"]
    )
    for channel in ("fill", "d"):
        assert points[0].get_dom_attribute(channel) != points[6].get_dom_attribute(channel)
    ActionChains(browser).move_to_element(points[0]).perform()
    assert "size=1024\n8.102 µs" in find("#tooltip")[0].text


def test_a_point_opens_its_kernels_and_ranks(show, tmp_path):
    find = show(write_run(tmp_path / "run", sweep("peer")))
    find("#curves .point")[1].click()
    assert (
        find("#detail h3")[0].text.endswith("size=4096") and "start skew 2.5 µs" in find("#detail p")[0].text
    )
    assert texts(find("#detail td:nth-child(2), #detail td:nth-child(6)")) == [
        "copy",
        "71.3",
        "reduce<float>",
        "23.8",
        "outside kernels",
        "4.9",
    ]
    assert find("#detail .point")[-1].get_dom_attribute("aria-label").endswith("rank 1\nstarts 2.5 µs late")


def test_ranks_that_work_alone_show_their_rates(show, tmp_path):
    copies = [working_alone("copy", "algbw_gb_s", [40, 50], size) for size in SIZES]
    find = show(write_run(tmp_path / "run", [*copies, working_alone("gemm", "tflop_s", [612, 640])]))
    assert (
        texts(find("#curves .title"))[-1] == "algorithm bandwidth (GB/s)" and len(find("#curves .panel")) == 1
    )
    assert "TFLOP/s" in texts(find("#cases th")) and "612" in texts(find("#cases tr:last-child td"))
    assert texts(find("#detail .title"))[-1] == "rate (TFLOP/s)"
    assert find("#detail .point")[-1].get_dom_attribute("aria-label").endswith("rank 1\n640 TFLOP/s")


def test_kernels_that_overlap_share_their_sum(show, tmp_path):
    find = show(write_run(tmp_path / "run", [case(8, 5, kernels=[kernel("a", "", 6), kernel("b", "", 2)])]))
    find("#curves .point")[0].click()
    assert texts(find("#detail td:nth-child(6)")) == ["75.0", "25.0"]


def test_an_imported_kernel_shows_no_spread_that_its_log_lacks(show, tmp_path):
    imported = case(8, 5, kernels=[kernel("a", "", 5)], samples=1, resolved={"unknown": "p25,p75,min,max"})
    find = show(write_run(tmp_path / "run", [imported]))
    find("#curves .point")[0].click()
    assert find("#detail .bar")[0].get_dom_attribute("aria-label") == "a\n5 µs"


def test_failures_come_first_and_names_stay_text(browser, show, tmp_path):
    cases = [unmeasured(1, "skipped", "no NCCL"), unmeasured(2, "error", AWKWARD)]
    cases += [case(4, 1, suffix="/" + AWKWARD, kernels=[kernel(AWKWARD, AWKWARD, 1)], missed=["too slow"])]
    find = show(write_run(tmp_path / "<i>run", cases, "error", versions={AWKWARD: AWKWARD}))
    assert texts(find("#verdict h2"))[0].startswith("<i>run: 1 case failed; suspects")
    assert texts(find("#problems td:first-child")) == ["error", "error", "missed", "skipped"]
    assert AWKWARD in texts(find("#problems td")) and AWKWARD in texts(find("#detail td"))
    assert find("img, i") == [] and browser.title == "Ringside report"


def test_each_environment_has_a_curve(show, tmp_path):
    cases = [case(size, 9, suffix=env) for size in SIZES for env in ("", "/env=A=1", "/env=A=2")]
    find = show(write_run(tmp_path / "run", cases))
    assert texts(find("#curves .legend li")) == ["defaults", "env=A=1", "env=A=2"]


def test_shows_a_job_a_soak_and_the_steps_of_a_replay(show):
    find = show(SOURCE / "tests" / "data" / "released" / "1" / "run")
    assert texts(find("#jobs td:nth-child(2), #jobs td:nth-child(4)")) == ["job/mpi/host/ranks=4", "15.5"]
    [replay] = [button for button in find("#soaks td button") if button.text.startswith("replay/")]
    replay.click()
    assert texts(find("#detail td:nth-child(2)"))[0] == "broadcast"


def test_shows_a_soak_that_failed_in_one_launch_and_unknown_throttling(show, tmp_path):
    for number in (1, 2, 3):
        hot = {"throttled": [{"rank": 0, "reasons": ["thermal"]}] if number == 3 else []}
        cases = [
            case(1, number, soak={"passes": 20, "drift": 0, "stalls": int(number == 3)}, clocks=hot),
            case(2, number, soak={"passes": 3}, clocks={"throttling_unknown": [1]}),
        ]
        write_run(tmp_path / "runs" / str(number), cases)
    find = show(tmp_path / "runs")
    assert texts(find("#problems td:last-child")) == ["1 of 20 passes stalled; it met hardware throttling"]
    assert texts(find("#soaks td:nth-child(6)")) == ["", "too few passes"]
    for section in ("#soaks", "#cases"):
        assert texts(find(f"{section} td:last-child")) == ["thermal", "unknown"]


def test_flags_a_cliff(show, tmp_path):
    find = show(write_run(tmp_path / "run", [case(1024, 10), case(2048, 40), case(4096, 41)]))
    assert texts(find("#cliffs td"))[1:] == ["all_reduce/nccl/device/ranks=2/size=2048", "50"]
    assert len(find("#curves .cliff")) == 2


def test_tables_sort_by_value_and_filter(show, tmp_path):
    find = show(
        write_run(tmp_path / "run", [case(1, 10), unmeasured(2, "skipped", ""), case(3, 9), case(4, 100)])
    )
    for expected in (["9", "10", "100", ""], ["100", "10", "9", ""]):
        find("#cases th:nth-child(5) button")[0].click()
        assert texts(find("#cases td:nth-child(5)")) == expected
    find("#cases input")[0].send_keys("size=3")
    assert texts(find("#cases td:nth-child(5)")) == ["9"]


def test_several_runs_give_a_trend_in_order_of_time(show, tmp_path):
    days = [3, 1, 6, 2, 5, 4]
    runs = [
        write_run(
            tmp_path / f"day{d}", sweep("nccl", 1.5 if d == 6 else 1), started=f"2026-01-0{d}T02:00:00Z"
        )
        for d in days
    ]
    find = show(*runs)
    assert [point.get_dom_attribute("aria-label")[:4] for point in find("#trend .point")] == [
        f"day{d}" for d in sorted(days)
    ]
    assert set(texts(find("#comparison td:nth-child(2)"))) == {"+50.0%"}
    assert texts(find("#curves .legend li")) == ["day1", "day3", "day4", "day5", "day6"]
    find("#runs input")[1].click()
    assert texts(find("#curves .legend li"))[1] == "day2"


def test_a_run_with_nothing_to_draw_still_opens(show, tmp_path):
    find = show(write_run(tmp_path / "cut", [], "incomplete"), write_run(tmp_path / "zero", [case(0, 1)]))
    assert texts(find("#problems td"))[:2] == ["incomplete", "cut"] and len(find("#cases tbody tr")) == 1


def test_a_heat_map_of_many_hosts_shows_the_one_slow_link(show, tmp_path):
    table = pair_table(256, lambda a, b: 0.7 if {a, b} == {9, 200} else 1, noise=0.01)
    find = show(write_links_run(tmp_path / "links", table))
    assert len(find("#links .pair")) == 64 * 64
    marked = texts(find("#links .pair:not([fill='#dcebf5'])"))
    assert [text.split(":")[0] for text in marked] == ["n9 → n200", "n200 → n9"]
    assert texts(find("#links td"))[:2] == ["n9 <-> n200", "link"]


def test_the_topology_is_drawn_and_the_late_rank_named(show, tmp_path):
    gpu = {"name": AWKWARD, "switches": ["0000:10:00.0"], "links": [{"target": "switch", "count": 18}]}
    late = case(1, 900, late_rank=1, ranks=[{"rank": 1, "time_us": summary(20), "late_us": 880}])
    run = {"topology": [{"name": "h", "gpus": [gpu]}], "hosts": [{"name": "h", "ranks": [0, 1]}]}
    find = show(write_run(tmp_path / "run", [late], **run))
    assert set(texts(find("#topology .part text"))) == {"NUMA 0", "0000:10:00.0", AWKWARD, "NVSwitch"}
    assert texts(find("#late td"))[2:5] == ["1", "h", "880"]


def test_a_large_job_opens_and_says_that_ranks_are_left_out(show, tmp_path):
    made = execute([BUILD / "bin" / "large_job", tmp_path / "run", 16384, 10, 1, 4001, 7])
    assert made.returncode == 0, made.stderr
    find = show(tmp_path / "run")
    assert any("Not every rank is drawn" in text for text in texts(find("#detail p")))
    assert texts(find("#late tbody tr:first-child td"))[2:4] == ["4001", "node0500"]


def test_an_acceptance_opens_with_its_verdict_and_prints_what_a_vendor_needs(show, browser, tmp_path):
    find = show(write_cluster(tmp_path / "out", link=lambda a, b: 0.5 if (3, 2) in (a, b) else 1, job=0.5))
    assert texts(find("h1"))[0] == "Cluster acceptance: suspects"
    assert texts(find(".acceptance h2")) == [
        "What was bought",
        "Expected and measured",
        "Suspects",
        "Notes",
        "Not judged",
    ]
    assert "local rank 2, GPU 0000:02:00.0, NIC mlx5_2" in texts(find(".acceptance ol"))[0]
    assert texts(find(".short td:first-child")) == ["links", "load", "job"]
    assert not find("img") and len(find(".heat")) == 2

    a4_width = 688  # pixels, within the margins
    with emulated(browser, a4_width, "print"):
        assert browser.execute_script("return document.documentElement.scrollWidth") <= a4_width
        shown = [find(part)[0].is_displayed() for part in (".signatures", ".heat", "#cases")]
        assert shown == [True, True, False]
