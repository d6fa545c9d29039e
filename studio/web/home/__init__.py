"""The home page: the folder's graphs and, in the editor, the samples and the trash."""

from studio.web.home.page import register

__all__ = ["register"]
