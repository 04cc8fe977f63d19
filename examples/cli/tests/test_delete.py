def test_delete_refuses_without_yes(cli):
    refused = cli.run("delete", 1, exit=7, watch=True)
    refused.assert_snapshot()


def test_yes_never_reaches_the_commands_own_options(cli):
    shown = cli.run("delete", 1, "--yes", "--dry-run", watch=True)
    assert shown.json["options"] == {"id": 1}


def test_with_yes_it_sends_the_request(cli, services):
    held_back = cli.run("delete", 1, "--yes", exit=1, watch="report")
    assert [effect.target for effect in held_back.effects] == [f"127.0.0.1:{services['server'].port}"]
