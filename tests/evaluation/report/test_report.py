from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

import truthrange as tr
from truthrange.evaluation.report.leaderboard import Mean, boards, mean_of

SCENE = "fusion/one-vehicle"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        self.text += text


def test_the_interval_is_students():
    values = np.random.default_rng(0).normal(size=7)
    mean = mean_of(list(values))
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert (mean.value - mean.margin, mean.value + mean.margin) == pytest.approx(expected)
    assert mean_of(list(values), independent=False).margin is None


@pytest.mark.parametrize(
    ("mean", "text"),
    [
        (Mean(0.12345, 0.00678, 9), "0.1235 ± 0.0068"),
        (Mean(1234.5, 67.8, 9), "1,234 ± 68"),
        (Mean(1.47412, None, 1), "1.474"),
        (Mean(1.0, 1e-17, 9), "1"),
    ],
)
def test_a_mean_shows_the_digits_that_its_interval_supports(mean, text):
    assert str(mean) == text


def test_failing_on_some_seeds_never_pays(tracker):
    algorithms = [
        {"use": tracker("a.py", "assert self.rng.random() < 0.5"), "name": "picky"},
        {"use": tracker("b.py"), "name": "far", "set": {"shift": 9}},
        {"use": "b.py:Tracker", "name": "near", "set": {"shift": 3}},
    ]
    (board,) = boards(tr.run(SCENE, "out", algorithms=algorithms, seeds=8))
    assert [standing.label for standing in board.standings] == ["near", "far", "picky"]
    assert board.standings[2].scores["rmse_m"].value < 2
    assert "rank last" in board.note


def test_the_page_stands_alone_and_keeps_names_as_text(tracker, cli):
    name = "<script>alert('$\\x{')</script>$ [/bold] 跟踪"
    algorithms = [
        {"use": tracker("a.py"), "name": name},
        {"use": "a.py:Tracker", "name": "=1+1"},
        {"use": tracker("b.py", "raise ValueError('<iframe>')"), "name": "broken"},
    ]
    tr.run({"scenarios": [{"use": SCENE, "name": name}]}, "out", algorithms=algorithms, seeds=3)
    page = Page(tr.report("out"))
    assert not {"script", "iframe"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert page.tags.count("svg") >= 3
    for text in (name, "ValueError: <iframe>", "3 error", "±", "git_commit"):
        assert text in page.text
    assert name in cli("results out").out
    assert ",=1+1" not in cli("results out --format csv").out
