import os
import signal
import time
from pathlib import Path

from benchmarks.harness import Job, Outcome, best_of, markdown_table, run


def sign(path, name):
    print("noise on standard output")
    with Path(path).open("a") as file:
        file.write(name)
    return {"process": float(os.getpid()), "name": name}


def go_wrong(how):
    yield {"before": 1}
    if how == "raise":
        raise ValueError("no such model")
    if how == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(60)


def test_jobs_take_turns_in_fresh_processes(tmp_path):
    log = tmp_path / "log"
    jobs = {name: Job(sign, {"path": str(log), "name": name}) for name in "abc"}
    outcomes = best_of(jobs, repeats=2, again=lambda name, _: name != "b")
    assert log.read_text() == "abcac"
    assert [outcome.values["name"] for outcome in outcomes.values()] == ["a", "b", "c"]
    assert len({os.getpid(), *(outcome.values["process"] for outcome in outcomes.values())}) == 4


def test_a_failure_keeps_what_was_measured_before_it():
    assert run(Job(go_wrong, {"how": "raise"})) == Outcome(
        {"before": 1}, "ValueError: no such model"
    )
    assert run(Job(go_wrong, {"how": "crash"})) == Outcome({"before": 1}, "crashed with signal 9")
    assert run(Job(go_wrong, {"how": "hang"}, timeout=0.2)).failure == "over 0.2 s"


def test_the_lowest_cost_counts_and_a_count_must_not_change():
    outcome = Outcome({"seconds": 2.0, "tokens": 5})
    outcome.improve(Outcome({"seconds": 1.0, "tokens": 5}))
    assert outcome == Outcome({"seconds": 1.0, "tokens": 5})
    outcome.improve(Outcome({"seconds": 3.0, "tokens": 6}))
    assert outcome.failure == "tokens was 5 in one run and 6 in another"


def test_a_table():
    assert markdown_table(["a|b", "c"], [["x", 1234.5], ["y", 2.0]]).splitlines() == [
        r"| a\|b | c     |",
        "| ---- | ----- |",
        "| x    | 1,234 |",
        "| y    | 2.00  |",
    ]
