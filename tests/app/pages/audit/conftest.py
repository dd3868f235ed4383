from tests.app.pages.cases.conftest import window

__all__ = ["window"]
