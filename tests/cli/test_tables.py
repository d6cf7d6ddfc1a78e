from confvfi.cli.tables import print_rows


def test_a_narrow_terminal_breaks_no_word_or_number(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    print_rows([{"device": "1 simulated", "size": "1280x720", "own_fps": 1190.5}], as_json=False)
    assert {"simulated", "1280x720", "1190.5"} <= set(capsys.readouterr().out.split())
