"""Private. Every setting, and where its value comes from."""

from .loading import ENVIRONMENT, changed_settings, export_dotenv, load_settings, overriding_variables, save_settings
from .schema import Settings

__all__ = [
    "ENVIRONMENT",
    "Settings",
    "changed_settings",
    "export_dotenv",
    "load_settings",
    "overriding_variables",
    "save_settings",
]
