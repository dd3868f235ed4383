from tests.app.window.conftest import launch, window

__all__ = ["launch", "window"]
