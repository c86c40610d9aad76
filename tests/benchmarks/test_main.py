import shutil
from xml.etree import ElementTree

from benchmarks import report
from benchmarks.__main__ import main
from benchmarks.inputs import MODELS
from benchmarks.suites import SUITES, Cell, Options
from tests.support.data import CHECKOUT, data_path, need


def test_the_suites_for_one_core_run_and_count_as_the_reference_does(tmp_path):
    need("tokenizers")
    data_path("hub/bert")
    saved = tmp_path / "results.json"
    suites = [name for name in SUITES if name not in ("threads", "document", "unbroken")]
    options = "--models bert --corpora code --libraries tokenloom --repeats 1"
    sizes = "--megabytes 0.1 --gigabytes 0.0002"
    assert main([*suites, *options.split(), *sizes.split(), "--save", str(saved)]) == 0
    _, cells = report.load([saved])
    assert {cell.suite for cell in cells if cell.value and cell.miscount == 0} == set(suites)


def test_a_cell_is_repeated_and_shown_beside_saved_peers(tmp_path, capsys):
    need("tokenizers")
    data_path("hub/bert")
    saved = tmp_path / "peers.json"
    report.save(saved, {}, [Cell("line", model, "code", "tokie", 777.0) for model in MODELS])
    options = "line --models bert --corpora code --libraries tokenloom --repeats 2 --megabytes 0.1"
    assert main([*options.split(), "--beside", str(saved)]) == 0
    shown = capsys.readouterr()
    assert (shown.out.count("| 777 "), shown.err.count("round 2")) == (1, 1)


def test_saved_results_give_tables_and_a_chart(tmp_path, capsys):
    saved, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    cells = [
        Cell("first", "gpt2", "code", "tokenloom", 200.0),
        Cell("first", "gpt2", "code", "tokie", 100.0, miscount=-3),
        Cell("first", "gpt2", "code", "gigatoken", failure="cannot load: why"),
        Cell("first", "gpt2", "cjk", "tokenloom", 80.0),
        Cell("first", "gpt2", "cjk", "tokie", 10.0),
        Cell("load", "bert", "code", "tokenloom", 10.0),
        Cell("load", "bert", "code", "tokie", 30.0),
        Cell("load", "bert", "code", "tokenizers-0.23", 20.0),
        Cell("threads", "bert", "code", "tokenloom", 180.0),
        Cell("threads", "bert", "code", "tokenloom, one thread", 100.0),
        Cell("threads", "bert", "code", "tokie", 60.0),
    ]
    report.save(saved, report.describe(Options([], [], None, None, [], 1, 1, 1, 1, 1, 1)), cells)
    page = shutil.copy(CHECKOUT / "docs/performance.md", tmp_path / "page.md")
    assert main(["--redraw", str(saved), "--chart", str(chart), "--page", str(page)]) == 0
    rewritten = page.read_text(encoding="utf-8")
    assert "| gpt2 | cjk | 80.0 | | 10.0 | 8.00x |" in rewritten
    assert "| gptoss | cjk |" not in rewritten
    assert "## The jobs" in rewritten
    shown = " ".join(capsys.readouterr().out.split())
    assert "| gpt2 | code | 200 | cannot load | 100 (count -3) | 2.00x |" in shown
    assert "| First pass, one core | 4.00x | | | | 2.00x |" in shown
    assert "with no cache | | | 2.00x | | 2.00x |" in shown  # A slow peer counts too.
    assert "| bert | code | 180 | 100 | 60.0 | 3.00x | 1.80x |" in shown
    labels = [element.text for element in ElementTree.parse(chart).iter() if element.text]
    assert labels[-4:] == ["tokenloom", "126", "tokie", "31.6"]
