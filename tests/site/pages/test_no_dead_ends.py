"""Searching by score, empty downloads, and the settings that the command line has."""

import random

from autolab.cli.main import autolab
from autolab.climbs.models import Job
from autolab.climbs.settings.api.serializers import SettingsSerializer
from autolab.common.figures import figure
from autolab.site.pages import score_search
from autolab.site.pages.settings import SettingsPage
from tests.support.lab import Lab
from tests.support.pages import Visitor, said, words


def test_every_setting_of_the_command_line_and_the_api_is_on_the_pages(visitor):
    flags = {each.name for each in autolab.commands["settings"].params if each.expose_value} - {"minimize", "maximize"}
    pages = [visitor.page(f"settings/{tab}") for tab in SettingsPage.tabs]
    fields = {name for page in pages for name in page.xpath("//form[.//button[@value='save']]//@name")}
    assert len(flags) > 40
    assert (flags | set(SettingsSerializer().fields)) - fields == set()


def test_search_finds_a_score_and_a_gain_as_the_list_shows_them(lab, visitor):
    def found(text):
        return [words(link) for link in visitor.page(f"jobs/?q={text}").xpath("//li[@class='job']//a")]

    lab.outcome({"a.py": "LOSS = -2.0\n"}, name="Wanted")
    Job.objects.filter(name="Wanted").update(result="")
    score, gain = map(words, visitor.page("jobs/?q=Wanted").xpath("//*[@class='score']/*"))
    assert found(score) == found(score[:4]) == found(gain.replace("gain +", "%2B")) == ["Wanted"]
    assert found("3") == found(f"{float(score) + 0.001:.4f}") == found("1e999") == []


def test_any_score_is_found_by_its_figure(lab):
    chance = random.Random(0)
    scores = [0, 2, 99999.7, 0.999996, *(chance.uniform(-10, 10) * 10 ** chance.randint(-9, 16) for _ in range(60))]
    for job in Job.objects.bulk_create(Job(climb=lab.climb, score=score) for score in scores):
        assert job in Job.objects.filter(score_search.showing(figure(job.score, 5)), pk=job.pk), job.score
        assert score_search.showing(figure(job.score, 5))


def test_an_empty_download_says_why(lab, visitor, owner):
    def opened(visitor, path):
        return visitor.client.get(visitor.home + path, follow=True)

    assert "no merge has changed a file" in said(opened(visitor, "export/patch/"))
    run = lab.submit({"a.py": "LOSS = -2.0\n"})["runs"][0]
    assert "has not started" in said(opened(visitor, f"runs/{run['id']}/log/"))
    assert visitor.get("export/patch/").url == visitor.home
    lab.settle()
    assert visitor.get("export/patch/").url == f"{lab.route}export/patch/"
    unstarted = Visitor(owner, f"/climbs/{Lab(owner, name='New').project}/")
    assert "no experiment yet" in said(opened(unstarted, "export/csv/"))
