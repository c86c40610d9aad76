from xml.etree import ElementTree

from benchmarks import report
from benchmarks.__main__ import main
from benchmarks.suites import SUITES, Cell, Options
from tests.support.data import data_path, need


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
        Cell("threads", "bert", "code", "tokenloom", 180.0),
        Cell("threads", "bert", "code", "tokenloom, one thread", 100.0),
        Cell("threads", "bert", "code", "tokie", 60.0),
    ]
    report.save(saved, report.describe(Options([], [], None, None, 1, 1, 1, 1, 1)), cells)
    assert main(["--redraw", str(saved), "--chart", str(chart)]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "| gpt2 | code | 200 | cannot load | 100 (count -3) | 2.00x |" in shown
    assert "| First pass, one core | 4.00x | | | | 2.00x |" in shown
    assert "| Load and first encode | | | 3.00x | | 3.00x |" in shown
    assert "| bert | code | 180 | 100 | 60.0 | 3.00x | 1.80x |" in shown
    labels = [element.text for element in ElementTree.parse(chart).iter() if element.text]
    assert labels[-4:] == ["tokenloom", "126", "tokie", "31.6"]
