"""A run's evidence, with the auditor's judgement of it, as one HTML page."""

from .document import Page, build_page, is_page

__all__ = ["Page", "build_page", "is_page"]
