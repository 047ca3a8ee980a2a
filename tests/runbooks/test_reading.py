import pytest

from pengenuity import InputError
from pengenuity.procedures.runbooks.folder import read_runbook
from pengenuity.procedures.runtime.labels import fits_effect, fits_label


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folders_runbook_is_the_body_of_its_page(tmp_path, encoding):
    page = "\r\n---\r\nname: 2024\r\ndescription: a --- b\r\n---\r\n\r\nRefund.\r\n\r\n---\r\nOr not.\r\n"
    (tmp_path / "skill.md").write_bytes(page.encode(encoding))
    runbook = read_runbook(tmp_path)
    assert (runbook.name, runbook.description, runbook.text) == ("2024", "a --- b", "Refund.\n\n---\nOr not.")
    assert runbook.folder == tmp_path


def test_a_document_needs_no_front_matter(tmp_path):
    (tmp_path / "policy.md").write_text("---\nRefund what is asked.\n---\n")
    runbook = read_runbook(tmp_path / "policy.md")
    assert (runbook.name, runbook.folder, "Refund what" in runbook.text) == ("policy", None, True)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("---\nname: a\nRefund.", "line 1: the front matter is never closed"),
        ("---\nname: a\ndescription: use: it\n---\nRefund.", "line 3: the front matter is not YAML"),
        ("---\nname: a\n---\n\n", "holds no runbook"),
        ("x" * 50_001, "over the limit"),
    ],
    ids=["open", "colon", "empty", "long"],
)
def test_a_bad_runbook_is_refused_with_its_file_and_cause(tmp_path, page, cause):
    (tmp_path / "SKILL.md").write_text(page)
    with pytest.raises(InputError, match=f"SKILL.md.*{cause}"):
        read_runbook(tmp_path)


@pytest.mark.parametrize(
    ("label", "value"),
    [
        (" Hold", "hold"),
        ("", None),
        ("refuse\u0301", "refus\u00e9"),
        ("48.50", 48.5),
        ("48,5", 48.5),
        ("1,250.00", 1250),
        ("TRUE", True),
        ('["a"]', ["a"]),
        ({"Paid out": "0.3"}, {"paid_out": 0.1 + 0.2, "other": 1}),
    ],
)
def test_a_label_fits_its_value_however_it_is_spelled(label, value):
    assert fits_label(label, value)


@pytest.mark.parametrize(
    ("label", "value"),
    [("007", 7), ("", 0), ("", False), ("1,250", 1.25), ({"a": None}, "text"), ([1], [1, 2]), (10**17, 10**17 + 1)],
)
def test_a_label_does_not_fit_another_value(label, value):
    assert not fits_label(label, value)


def test_lists_in_a_change_may_be_reordered_only_together():
    label = {"old": ["a", "b"], "new": ["x", "y"], "fee": 5}
    assert fits_effect(label, {"old": ["b", "a"], "new": ["y", "x"], "fee": 5.0})
    assert not fits_effect(label, {"old": ["b", "a"], "new": ["x", "y"], "fee": 5})
