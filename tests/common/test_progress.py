import itertools

from codream.common import progress


def test_track_progress_prints_remaining_time_without_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress.time, "monotonic", itertools.count(step=40).__next__)
    assert list(progress.track_progress("abc", "work", total=3)) == ["a", "b", "c"]
    expected = ["work: 1/3, 1:20 left", "work: 2/3, 0:40 left", "work: done in 2:40"]
    assert capsys.readouterr().err.splitlines() == expected
