import re


def test_the_manuals_code_runs(root, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks), names)
    assert names["features"].shape == (200, 8)
