"""Redraw the built-in profile's reference photo, after a change to the cartridge or its chart."""

from PIL import Image

from labeltool.profiles import built_in_profiles
from labeltool.rig.simulator import reference_photo

if __name__ == "__main__":
    path = built_in_profiles()["cartridge"].with_name("reference.jpg")
    Image.fromarray(reference_photo()).save(path, quality=92, subsampling="4:4:4")
    print(path)
