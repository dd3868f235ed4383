import pytest

from ingest.trust.documents import read_secret


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("contraseña del servicio\r\n", "utf-16"),
        ("contrasen\N{COMBINING TILDE}a del servicio\n", "utf-8"),
        ("contraseña\xa0del\xa0servicio\N{ZERO WIDTH SPACE}", "utf-8-sig"),
    ],
)
def test_a_passphrase_file_gives_what_a_keyboard_types(tmp_path, content, encoding):
    (path := tmp_path / "passphrase.txt").write_bytes(content.encode(encoding))
    assert read_secret(path) == "contraseña del servicio"
