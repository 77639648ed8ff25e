def test_the_command_line_shows_the_audit_log_and_the_storage(workspace):
    workspace.site.api.json("PATCH", f"climbs/{workspace.project}/", json={"repeats": 2, "max_hours": 5})
    changed, more, created = (" ".join(line.split()) for line in workspace("audit").splitlines())
    assert changed.endswith("Changed settings repeats: unset → 2")
    assert (more, created.endswith("Created the climb")) == ("max_hours: unset → 5.0", True)
    told = workspace("storage")
    assert ("of 200 GB." in told, workspace.project in told) == (True, True)
