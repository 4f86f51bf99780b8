import pytest

from labeltool.errors import LabeltoolError
from labeltool.profiles import Limits, Profile, load_profile


def load(tmp_path, kind, rest):
    (path := tmp_path / "profile.toml").write_text(f'kind = "{kind}"\nname = "Mine"\n{rest}')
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
    ],
)
def test_a_key_that_makes_no_sense_is_refused(tmp_path, kind, rest, words):
    with pytest.raises(LabeltoolError, match=words):
        load(tmp_path, kind, rest)
