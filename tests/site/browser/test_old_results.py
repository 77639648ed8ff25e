from playwright.sync_api import expect

from tests.support.browser import look_at

TABLE = """Run;Notes;val_loss;job_status
1;plain;3,125;done
2;longer warm-up;2,875;done
3;wider;1,250;evicted
4;deeper;;failed
Streuung;;1,018;
"""


def test_a_table_is_previewed_corrected_imported_and_replaced(page, site, climb):
    def upload(text):
        page.goto(f"{climb.home}memory/")
        page.get_by_text("Import old results").click()
        file = {"name": "runs.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.get_by_label("Table of results").set_input_files(file)
        page.get_by_role("button", name="Preview").click()

    def update_with_evicted_as_failed():
        page.get_by_role("combobox", name="evicted").select_option("No score")
        page.get_by_role("button", name="Update the preview").click()

    upload(TABLE)
    expect(page.get_by_role("alert")).to_contain_text("The best score has the status 'evicted'")
    look_at(page, "import-unclear")
    update_with_evicted_as_failed()
    understood = page.get_by_role("region", name="What was understood")
    expect(understood).to_contain_text("longer warm-up (run 2): val_loss 2.875")
    expect(understood).to_contain_text("It is the standard deviation of other rows")
    look_at(page, "import-preview")
    assert site.api.get(f"{climb.route}memories/") == []
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("article")).to_contain_text("val_loss 2.875")

    upload(TABLE.replace("2,875", "2,750"))
    page.get_by_label("Rows to leave out").fill("6")
    page.get_by_role("button", name="Update the preview").click()
    update_with_evicted_as_failed()
    page.get_by_label("Replace the earlier import").check()
    look_at(page, "import-replace")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("article")).to_contain_text("val_loss 2.75")
    assert len(site.api.get(f"{climb.route}memories/")) == 1
