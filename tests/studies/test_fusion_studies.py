from importlib.resources import files

import pytest
from ruamel.yaml import YAML

import truthrange as tr


@pytest.mark.parametrize("name", ["fusion-one-vehicle", "fusion-two-vehicles"])
def test_a_ready_study_holds_the_papers_four_tests(name):
    text = (files("truthrange") / "studies" / f"{name}.yaml").read_text(encoding="utf-8")
    entries = YAML(typ="safe").load(text)["scenarios"]
    scenes = [tr.scenario(entry["use"], entry.get("set", {})) for entry in entries]
    assert [entry["name"] for entry in entries] == ["test-1", "test-2", "test-3", "test-4"]
    assert [scene.level for scene in scenes[1:]] == ["measurement", "ir-signal", "signal"]
    taught = tr.scenario(entries[1]["use"], entries[1]["set"] | entries[1]["train"]["set"])
    assert taught.drives == scenes[0].drives != scenes[1].drives
