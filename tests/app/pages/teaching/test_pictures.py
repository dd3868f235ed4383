import struct
from random import Random

import pytest
from PySide6.QtGui import QImage

from app.pages.teaching.lesson import MAX_PICTURE_BYTES
from app.pages.teaching.pictures import decode_picture, import_picture
from ingest.core.errors import InputError

pytestmark = pytest.mark.usefixtures("qapp")


def save_picture(path, width=60, height=40):
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(0x336699)
    image.setText("Comment", "ZQX patient")
    assert image.save(str(path))
    return path


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_comments_are_removed(tmp_path, suffix):
    path = save_picture(tmp_path / f"scan.{suffix}")
    assert b"ZQX" in path.read_bytes()
    assert b"ZQX" not in import_picture(path)


def test_exif_is_removed_after_its_orientation_is_applied(tmp_path):
    path = save_picture(tmp_path / "photo.jpg")
    # A big-endian TIFF directory with one entry: Orientation (0x0112) = 6, a quarter turn.
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x0112, 3, 1, 6, 0, 0) + b"ZQX"
    content = path.read_bytes()
    path.write_bytes(content[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + content[2:])
    picture = import_picture(path)
    assert b"Exif" not in picture
    assert b"ZQX" not in picture
    assert decode_picture(picture).size().toTuple() == (40, 60)


def test_a_large_noisy_picture_is_reduced_to_the_limits(tmp_path):
    pixels = Random(0).randbytes(1100 * 1100 * 3)
    QImage(pixels, 1100, 1100, QImage.Format.Format_RGB888).save(str(tmp_path / "noise.bmp"))
    picture = import_picture(tmp_path / "noise.bmp")
    assert len(picture) <= MAX_PICTURE_BYTES
    assert decode_picture(picture).size().toTuple() == (1024, 1024)


def test_oversized_and_invalid_pictures_are_refused(tmp_path):
    path = save_picture(tmp_path / "scan.bmp")
    content = path.read_bytes()
    path.write_bytes(content[:18] + struct.pack("<ii", 9000, 9000) + content[26:])
    with pytest.raises(InputError, match="50 megapixels"):
        import_picture(path)
    path.write_text("not a picture", encoding="utf-8")
    with pytest.raises(InputError, match="not a JPEG"):
        import_picture(path)
    assert decode_picture(b"not a picture").isNull()
    assert decode_picture(save_picture(tmp_path / "wide.jpg", 2000, 10).read_bytes()).isNull()
