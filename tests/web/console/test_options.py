"""The console's options on the command line."""

from commands import courier


def test_a_console_cannot_go_with_one_process(tmp_path):
    done = courier("deliver", "--in-process", "--console", 9000, home=tmp_path)
    assert (done.returncode, "--console cannot go with --in-process" in done.stderr) == (2, True)


def test_the_bench_says_when_it_has_no_browser(tmp_path, monkeypatch):
    monkeypatch.setenv("COURIER_CHROMIUM", str(tmp_path / "none"))
    done = courier("bench", "console", home=tmp_path)
    assert (done.returncode, "Chromium is missing" in done.stderr) == (2, True)
