import hashlib
import json
import threading

import pytest

import latchwork
from latchwork.evidence import Case, explored_case
from latchwork_audit import audit_run

LATE_PREVIEW = "#scenario=late-preview&subject=ticketed"
MARKUP = "</script><!--<script>document.title=1</script><img src=x onerror=alert(1)>&amp;$data"


@pytest.fixture(scope="module")
def reference_page(report, reference, tmp_path_factory):
    out = tmp_path_factory.mktemp("page") / "reference.html"
    assert report(reference, "--archived", "--out", out).exit_code == 0
    return out


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return texts(page, ".row[aria-current] .n")


def box(page, selector):
    return page.locator(selector).first.evaluate("node => node.getBoundingClientRect().toJSON()")


def test_the_matrix_is_the_audit(visit, reference_page, reference):
    page = visit(reference_page)
    shown = page.locator(".cell").evaluate_all("""cells => cells.map(cell => {
        const row = cell.closest("tr"), heads = cell.closest("table").rows[0].cells;
        return [row.cells[0], heads[cell.parentNode.cellIndex], cell].map(n => n.textContent);
    })""")
    audited = [
        [*one.case.name, one.status + "*" * bool(search and search.claim == "proved")]
        for one in audit_run(reference, archived=True).cases
        for search in [one.case.search]
    ]
    assert sorted(shown) == sorted(audited)
    assert texts(page, "h2, .panel .name") == ["cancel-then-late-complete", "naive", "ticketed"]


def test_a_search_opens_at_its_failing_trace_beside_any_subject(show, recording, run_of):
    recording.chat("main", "begin", "A", id="A", question="q")
    recording.chat("main", "preview", "A", shows="wrong", text="right")
    failing, recording.events = recording.events, recording.events[:1]
    search = {"claim": "failed", "runs": 2, "bounds": {}}
    searched = recording.case("fail", kind="generated", search=search, others=[failing])
    page = show(run_of(searched, *(recording.case("pass", subject=name) for name in "BC")), 1)
    assert texts(page, ".event.bad") == ["preview A violation"]
    page.get_by_label("Trace").select_option("main trace")
    assert texts(page, ".event") == ["begin A STARTED"] * 2
    page.get_by_label("Session beside").select_option("C")
    assert texts(page, ".panel .name") == ["Session", "C"]
    page.get_by_label("mine on B: sound").click()
    assert texts(page, ".panel .name") == ["B", "C"]


def test_the_keyboard_steps_through_both_subjects(visit, reference_page):
    page = visit(reference_page, LATE_PREVIEW)
    assert texts(page, ".panel .name") == ["naive", "ticketed"]
    assert press(page) == ["4", "4"]
    assert texts(page, ".bubble.draft") == ["answer-A", "answer-B"]
    assert texts(page, ".state .changed dt") == ["previewchanged"]
    assert press(page, "ArrowLeft") == ["3", "3"]
    assert texts(page, ".bubble.draft") == ["answer-B", "answer-B"]
    assert press(page, "Home", "ArrowLeft") == ["1", "1"]
    assert press(page, "n", "n") == ["5", "5"]
    assert press(page, "End", "ArrowRight") == ["6", "6"]
    page.wait_for_url("**event=6")
    page.reload()
    assert press(page) == ["6", "6"]
    press(page, "j", "l")
    assert texts(page, "h2, .panel .name") == ["double-complete", "naive", "versioned"]
    press(page, "/", *"trunc", "Enter", "j")
    assert texts(page, "h2") == texts(page, "tbody th:visible") == ["truncation"]


def test_a_stale_write_leads_to_the_event_that_revoked_it(visit, reference_page):
    page = visit(reference_page, LATE_PREVIEW)
    assert texts(page, ".inspector .note dd") == ['"answer-B"', '"answer-A"']
    revoker, stale = box(page, ".event.warn"), box(page, ".event.bad")
    tail, head = box(page, ".active .arrow:not(.head)"), box(page, ".active .arrow.head")
    assert revoker["top"] < tail["top"] < revoker["bottom"]
    assert stale["top"] < head["bottom"] < stale["bottom"]
    assert head["right"] == pytest.approx(stale["left"], abs=1)
    page.get_by_role("button", name="revoked by event 2 (begin B)").click()
    assert press(page) == ["2", "2"]
    assert press(page, "r") == ["4", "4"]
    assert press(page, "ArrowRight", "r", "r") == ["5", "5"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible(visit, reference_page, scheme):
    page = visit(reference_page, LATE_PREVIEW)
    page.emulate_media(color_scheme=scheme)
    brightness, contrast = page.evaluate(r"""() => {
        const luminance = color => {
            const [r, g, b] = color.match(/[\d.]+/g).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const behind = node => {
            const color = getComputedStyle(node).backgroundColor;
            return color.startsWith("rgba") ? behind(node.parentNode) : luminance(color);
        };
        const ratios = [...document.querySelectorAll("body :not(script, noscript)")]
            .filter(node => node.firstChild?.nodeType === Node.TEXT_NODE)
            .map(node => luminance(getComputedStyle(node).color) / behind(node));
        return [behind(document.body), Math.min(...ratios.map(r => Math.max(r, 1 / r)))];
    }""")
    assert (brightness > 0.5) == (scheme == "light")
    assert contrast >= 4.5


def test_a_race_shows_its_overlap_and_its_witness(show, recording, run_of):
    recording.chat("main", "begin", "A", id="A", question="q")
    recording.chat("one", "complete", "A", history=[["q", "a"]] * 2, answer="a")
    recording.chat("two", "complete", "A", history=[["q", "a"]], answer="a")
    recording.events[1] |= {"call": 5, "return": 10, "seen": [11, 12]}
    recording.events[2] |= {"call": 6, "return": 7, "seen": [8, 9]}
    page = show(run_of(recording.case("fail")), 1)
    assert texts(page, ".lane-names > div") == ["main", "one", "two"]
    assert box(page, ".tail.running")["bottom"] > box(page, ".event.warn")["top"]
    assert texts(page, ".state .changed dt") == ["historychanged"]
    assert texts(page, ".call .quiet") == ["event 2", "event 3", "event 3", "event 2"]
    assert texts(page, ".culprit .code")[0].endswith('[["q", "a"], ["q", "a"]]}')
    outer, inner = box(page, ".bar"), box(page, ".call ~ .call .bar")
    assert outer["left"] < inner["left"] < inner["right"] < outer["right"]


class Counter:
    n = 0

    def add(self):
        self.n += 1


def lost_update():
    counter = Counter()
    threads = [threading.Thread(target=counter.add, name=name) for name in ("one", "two")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if counter.n != 2:
        raise ValueError("an update was lost")


def test_an_explored_failure_shows_its_lines_and_switches(show, run_of):
    result = latchwork.explore(lost_update, check=False)
    page = show(run_of(explored_case("lost_update", "counter", result, {"seed": 0})), 1)
    assert texts(page, ".failure .note") == ["Exception ValueError: an update was lost"]
    assert texts(page, ".step .source").count("self.n += 1") >= 3
    assert {"switch to one", "switch to two"} <= set(texts(page, ".switch"))
    assert "delayed while" in texts(page, ".reason")[0]
    assert "raise ValueError" in texts(page, ".where")[-1]
    assert texts(page, ".token") == [result.failure.token]


def test_another_model_is_shown_field_by_field_and_not_called_sound(show, recording, run_of):
    recording.add("Task-1", "send", None, {}, {"2": 2**64 + 1, "1": 1.0, "__proto__": True})
    recording.add("Task-2", "retry", "A", {"after": [0.5]}, {"2": 2**64 + 1, "1": 1})
    recording.add("Task-2", "close", None, {}, [1, 2])
    page = show(run_of(recording.case("pass", model={"name": "from-the-future"})), 3)
    assert texts(page, ".verdict, .cell") == ["UNKNOWN", "unaudited"]
    assert texts(page, ".state .field") == ["2 18446744073709551617", "1 1.0", "__proto__ true"]
    press(page, "ArrowRight")
    assert texts(page, ".state .changed dd") == ["1", "removed"]
    press(page, "ArrowRight")
    assert texts(page, ".state dd")[0] == "[1, 2]"


@pytest.mark.parametrize(("pinned", "headline"), [(False, "tampered with"), (True, "a forgery")])
def test_a_changed_verdict_is_not_believed(show, recording, run_of, pinned, headline):
    recording.chat("main", "preview", "A", shows="stale", text="stale", history=[["q", "a"]])
    run = run_of(recording.case("fail"))
    results = (run / "results.json").read_bytes().replace(b'"fail"', b'"pass"')
    (run / "results.json").write_bytes(results)
    if pinned:
        manifest = json.loads((run / "manifest.json").read_bytes())
        manifest["files"]["results.json"] = hashlib.sha256(results).hexdigest()
        (run / "manifest.json").write_text(json.dumps(manifest))
    page = show(run, 1)
    assert headline in texts(page, "h1")[0]
    assert "Nothing below can be believed" in texts(page, ".problems")[0]
    assert texts(page, ".cell") == ["forged"]


def test_unusable_evidence_replaces_the_page_that_called_it_sound(report, show, small_run):
    assert report(small_run, "--archived").exit_code == 0
    (small_run / "results.json").write_text('{"format": 1, "cases": [')
    page = show(small_run, 2)
    assert texts(page, "h1, .cell") == ["The evidence is unusable"]
    assert "results.json is truncated" in texts(page, ".problems")[0]


def test_users_text_stays_text(show, recording, run_of):
    text = f"{MARKUP}\u202e\x1b[31m\0汉字"
    spelled = rf"{MARKUP}\u202e\u001b[31m\u0000汉字"
    recording.chat(text, "begin", text, id=text, question=text)
    recording.chat(text, "complete", text, history=[[text, "W" * 50_000]], answer="W" * 50_000)
    recording.chat(text, "preview", text, shows=text, history=[[text, "W" * 50_000]], text=text)
    step = dict.fromkeys(["thread", "action", "file", "source", "note"], text)
    failure = {"kind": "deadlock", "message": text, "token": text, "remarks": [text]}
    failure |= {"steps": [step], "where": [step]}
    search = {"claim": "failed", "runs": 1, "bounds": {text: text}}
    keys = {"scenario": text, "subject": text, "kind": "explored", "search": search}
    run = run_of(recording.case("fail", failure=failure, **keys))
    (run / "<img src=x>").touch()
    page = show(run, 1)
    places = "h2, .name, tbody th, .draft, .question, .source, .action, .token, .lane-names > div"
    assert texts(page, places) == [spelled] * 11
    assert "<img src=x> is not listed" in texts(page, ".problems")[0]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    page.get_by_role("button", name="show all 50,000 characters").click()
    assert "W" * 50_000 in texts(page, ".bubble")
    assert page.evaluate("""() => [document.documentElement, document.querySelector("main")]
        .every(node => node.scrollWidth <= node.clientWidth)""")


def test_ten_thousand_events(show, recording, run_of):
    recording.chat("main", "begin", "A", id="A", question="q")
    recording.chat("main", "begin", "B", id="B", question="q")
    for n in range(3, 10_001):
        request = "A" if n == 9_000 else "B"
        recording.chat(f"worker-{n % 12}", "preview", request, shows=f"text {n}", text=f"text {n}")
    page = show(run_of(recording.case("fail")), 1)
    for key, n in [("Shift", 9_000), ("r", 2), ("r", 9_000), ("End", 10_000), ("ArrowLeft", 9_999)]:
        assert press(page, key) == [str(n)]
        lanes, event = box(page, ".lanes"), box(page, ".row[aria-current] .event")
        assert lanes["top"] < event["top"] < event["bottom"] < lanes["bottom"]
        assert lanes["left"] < event["left"] < event["right"] < lanes["right"]
    assert texts(page, ".bubble.draft") == ["text 9999"]
    page.locator(".lanes").evaluate("node => node.scrollTop = node.scrollHeight / 2")
    page.locator(".row").filter(has=page.get_by_text("5003", exact=True)).click()
    assert texts(page, ".bubble.draft") == ["text 5003"]
    assert page.locator("body *").count() < 1000


def test_a_proof_without_a_model_is_only_a_claim(show, run_of):
    search = {"claim": "proved", "runs": 52, "bounds": {"stall": 0.5}}
    case = Case(scenario="mine", subject="f", kind="explored", verdict="pass", search=search)
    page = show(run_of(case), 3)
    assert texts(page, ".cell") == ["unaudited*"]
    assert "Proved in 52 runs, by the harness's own claim (stall=0.5)" in texts(page, ".panel p")
    assert press(page, "ArrowRight", "End", "n", "r", "j") == []
