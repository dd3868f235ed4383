from tests.app.window.conftest import launch, show_demo, window

__all__ = ["launch", "show_demo", "window"]
