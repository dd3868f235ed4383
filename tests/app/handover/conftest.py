import pytest

from app.i18n import set_language
from tests.app.pages.cases.conftest import window

__all__ = ["window"]


@pytest.fixture(autouse=True)
def restore_english():
    yield
    set_language("en")
