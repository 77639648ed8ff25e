from tests.system.test_submitting_alone import on_a_terminal

TABLE = "name;time_ms;end\na;3.125;done\nb;2.875;done\nc;1.250;evicted\nd;9.000;done\n"
FLAGS = ["--decimal", "point", "--status-column", "end", "--failed", "evicted", "--leave-out", "5"]


def test_a_table_is_corrected_with_flags_and_replaced_on_a_terminal(workspace):
    workspace.write({"old.csv": TABLE})
    assert "Give --decimal point or --decimal comma" in workspace.error("memory", "import", "old.csv")
    shown = workspace("memory", "import", "old.csv", *FLAGS, "--preview")
    assert all(words in shown for words in ("b: time_ms 2.875", "Line 4: its status is evicted", "Line 5: you asked"))
    assert "Nothing was stored" in on_a_terminal(workspace, "n\n", "memory", "import", "old.csv", *FLAGS)
    assert workspace.get("memories/") == []
    assert workspace.json("memory", "import", "old.csv", *FLAGS)["best"] == 2.875

    workspace.write({"old.csv": TABLE.replace("2.875", "2.750")})
    assert "Replace the earlier import?" in on_a_terminal(workspace, "y\ny\n", "memory", "import", "old.csv", *FLAGS)
    (memory,) = workspace.get("memories/")
    assert ("2.75" in memory["text"], "2.875" in memory["text"]) == (True, False)
