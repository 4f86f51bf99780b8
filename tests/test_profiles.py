import pytest

from labeltool.errors import LabeltoolError
from labeltool.profiles import Limits, Profile, load_profile

ROW = '[{ name = "1", colour = "#000000", normal = true }, { name = "2", colour = "#ffffff", normal = true }]'


def load(tmp_path, kind, rest):
    (path := tmp_path / "profile.toml").write_text(f'kind = "{kind}"\nname = "Mine"\n{rest}', "utf-8")
    return load_profile(path)[0]


def test_a_thread_gives_its_limits_unless_the_profile_has_its_own(tmp_path):
    profile = load(tmp_path, "part", '[tolerances]\nthread = "m8"\npitch = { low = 0.98, high = 1.02 }')
    assert profile.tolerances.limits == {"diameter": Limits(low=7.76, high=7.972), "pitch": Limits(low=0.98, high=1.02)}
    assert Profile.model_validate_json(profile.model_dump_json()) == profile


@pytest.mark.parametrize(
    ("kind", "rest", "words"),
    [
        ("part", 'tolerances.thread = "M7"', "one of M3, M4"),
        ("part", "tolerances.length = { low = 2, high = 1 }", "less than"),
        ("part", "calibration = { mm_per_px = inf, size = [8, 6] }", "mm_per_px"),
        ("part", "read_window = { low = 1, high = 2 }", "for cartridges"),
        ("cartridge", 'tolerances.thread = "M6"', "for parts"),
        ("cartridge", "calibration = { mm_per_px = 0.1, size = [8, 6] }", "for parts"),
        ("cartridge", "region = [0, 0, 1, 1]", "for parts"),
        ("cartridge", f'pads = [{{ name = "A", box = [0, 0, 8, 8], levels = {ROW} }}]', "every level"),
        ("cartridge", 'pads = [{ name = "A", box = [0, 0, 8, 8] }, { name = "B", box = [1, 0, 8, 8] }]', "A and B lie"),
        ("cartridge", 'patches = [[2, 2, 3, 3]]\npads = [{ name = "A", box = [0, 0, 8, 8] }]', "patch 1 lies on pad A"),
        ("cartridge", r'reference = "photos\reference.jpg"', "backslash"),
        ("cartridge", r'reference = "C:\Users\cup.jpg"', "backslash"),
        ("cartridge", r'reference = "\u0000"', "in reference"),
        pytest.param("cartridge", f'reference = "a"\npatches = {[[0, 0, 1, 1]] * 201}', "more than 200", id="boxes"),
        pytest.param("part", "region = " + "[" * 5000, "not valid TOML", id="brackets"),
        pytest.param("part", "aspect = " + "9" * 5000, "not valid TOML", id="digits"),
        pytest.param("part", "#" * 10**6, "over 1 MB", id="size"),
    ],
)
def test_a_key_that_makes_no_sense_is_refused(tmp_path, kind, rest, words):
    with pytest.raises(LabeltoolError, match=words):
        load(tmp_path, kind, rest)


def test_boxes_may_touch_and_spaces_may_be_pasted_from_a_web_page(tmp_path):
    pads = 'pads = [{ name = "A", box = [0, 0, 8, 8] }, { name = "B", box = [7, 0, 8, 8] }]'
    assert len(load(tmp_path, "cartridge", pads.replace(" ", "\N{NO-BREAK SPACE}")).pads) == 2
