def test_remember_and_forget(cli, journey, services):
    """A note can be found once it is added, and no longer once it is deleted."""
    marker = journey.marker()

    def search(word):
        return cli.run("search", word)

    with journey.step("add a note"):
        note = cli.run("add", f"The password hint is {marker}").json
        journey.own("note", note["id"], cleanup=lambda: cli.run("delete", note["id"], "--yes"))

    with journey.step("find it"):
        hits = journey.recall(marker, search).json
        journey.soft(len(hits) == 1, "only the new note is found")

    with journey.step("see it through the API"):
        answer = journey.record(services["server"].http.get("/notes", params={"q": marker}))
        assert answer.json() == [note]

    with journey.step("delete it"):
        cli.run("delete", note["id"], "--yes")
        journey.release(note["id"])
        journey.absent(marker, search)
