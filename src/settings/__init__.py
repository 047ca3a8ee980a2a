"""Every setting, and where its value comes from.

`load_settings` gives the `Settings`, whose sections have a module each. `secrets` keeps keys out of all that is stored
or shown.
"""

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
