"""Private. Every setting, and where its value comes from."""

from .loading import ENVIRONMENT, export_dotenv, load_settings, save_settings
from .schema import Settings

__all__ = ["ENVIRONMENT", "Settings", "export_dotenv", "load_settings", "save_settings"]
