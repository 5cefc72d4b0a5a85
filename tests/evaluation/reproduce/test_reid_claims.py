import json
from pathlib import Path


def test_the_pages_checks(cli, monkeypatch):
    monkeypatch.delenv("TRUTHRANGE_DATA", raising=False)
    claims = json.loads(cli("reproduce reid --seeds 2 --jobs 1 --json --out out").out)
    self_match, second_visit = (
        {f["condition"]: f["value"] for f in c["findings"]} for c in claims[:2]
    )
    assert self_match["likelihood"] == 1
    assert second_visit["printed"] < second_visit["inverse"] < second_visit["gmm"]
    assert Path("out/reid/second-visit-printed.png").is_file()
