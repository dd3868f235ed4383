"""The window's pages, one package each. No page package imports another."""
