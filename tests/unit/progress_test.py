import time

from iree_bench.bazel import progress


def test_only_new_and_whole_progress_lines_are_shown(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_POLL_SECONDS", 0.01)
    (actions := tmp_path / "_tmp/actions").mkdir(parents=True)
    (actions / "stderr-1").write_text("Emulating //:earlier\n")
    shown = ""
    with progress.shown(tmp_path):
        (actions / "stderr-2").write_text("a warning\nEmulating //:now\nEmulating //:ha")
        for _ in range(3000):
            if (shown := shown + capsys.readouterr().err).endswith("\n"):
                break
            time.sleep(0.01)
    assert shown == "Emulating //:now\n"
