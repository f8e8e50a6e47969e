from hpnet_training import progress


def test_say_interprets_nothing(capsys):
    progress.say("[red]café[/red] :cat: \x1b[2J")
    assert capsys.readouterr() == ("", "[red]café[/red] :cat: \\x1b[2J\n")


def test_a_quick_job_is_silent_in_a_log_and_a_slow_one_is_not(capsys, monkeypatch):
    assert list(progress.track("abc", "Reading")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    assert list(progress.track("ab", "Reading")) == ["a", "b"]
    assert capsys.readouterr().err.splitlines()[-1] == "Reading: 2 of 2, 0:00:00 left"
