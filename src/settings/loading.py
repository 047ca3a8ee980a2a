"""Reading and saving settings: flags override the environment, then `.env`, then `<dir>/config.yaml`."""

import io
import logging
import os
import re
from collections.abc import Hashable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from dotenv import dotenv_values
from pydantic import BaseModel, SecretStr, ValidationError
from yaml.scanner import ScannerError

from ..errors import InputError
from ..system import clock
from ..system.decoding import read_text
from ..system.files import replacing
from .schema import Settings
from .secrets import keep_key_in, keep_secret

logger = logging.getLogger(__name__)

CONFIG_FILE = "config.yaml"
_AS_IT_LOOKS = re.compile(r"true|false|-?(0|[1-9][\d_]*)?(\.\d*)?(e[-+]\d+)?", re.I)
ENVIRONMENT = {
    "OPENAI_API_KEY": "chat.api_key",
    "OPENAI_API_MODEL": "model",
    "OPENAI_API_BASE": "chat.base_url",  # LangChain's name
    "OPENAI_BASE_URL": "chat.base_url",
    "GOOGLE_API_KEY": "tools.google_api_key",
    "GOOGLE_CSE_ID": "tools.google_cse_id",
    "AGENT_NAME": "agent.name",
    "AGENT_ROLE": "agent.role",
    "AGENT_OBJECTIVE": "agent.objective",
    "AGENT_TIMEZONE": "timezone",
    "AGENT_NOW": "now",
    "AGENT_DIRECTORY": "directory",
    "AGENT_NAMESPACE": "namespace",
    "AGENT_DATABASE_URL": "database_url",
    "AGENT_EMBEDDINGS": "embeddings",
    "AGENT_SEARCH": "tools.search",
    "AGENT_SEARCH_URL": "tools.search_url",
    "BRAVE_API_KEY": "tools.brave_api_key",
    "AGENT_WORKSPACE": "tools.workspace",
    "AGENT_API_TOKEN": "api_token",
    "AGENT_NOTIFY": "notify",
    "AGENT_CHROMA_URL": "vector_memory.chroma_url",
    "UPSTASH_VECTOR_REST_URL": "vector_memory.upstash_url",
    "UPSTASH_VECTOR_REST_TOKEN": "vector_memory.upstash_token",
    "UPSTASH_VECTOR_NAMESPACE": "vector_memory.upstash_namespace",
}


class _ConfigLoader(yaml.SafeLoader):
    """Refuses a name that is given twice, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """What YAML 1.1 would turn into another value stays text: 01234 (668), 18:30 (1110) and NO (false)."""
        is_misread = node.tag.endswith((":int", ":float", ":bool")) and not _AS_IT_LOOKS.fullmatch(str(node.value))
        return node.value if is_misread else super().construct_object(node, deep)


def load_settings(flags: Mapping[str, Any] | None = None) -> Settings:
    """The settings in force. `flags` has dotted names, such as `agent.max_steps`; empty values are unset."""
    variables = _read_dotenv() | {name: os.environ[name].strip() for name in ENVIRONMENT if _is_set(name)}
    given = {ENVIRONMENT[name]: value for name, value in variables.items() if name in ENVIRONMENT}
    given |= {name: value for name, value in (flags or {}).items() if value not in (None, "")}
    directory = Path(given.get("directory", Settings.model_fields["directory"].default)).expanduser().absolute()
    settings = _validate(_overlay(_read_config(directory), given | {"directory": directory}))
    _register_secrets(settings)
    keep_key_in(directory)
    clock.configure(settings.timezone, settings.now)
    return settings


def overriding_variables() -> dict[str, str]:
    """The settings that the environment or `.env` gives, each with its variable."""
    dotenv = _read_dotenv()
    return {name: variable for variable, name in ENVIRONMENT.items() if _is_set(variable) or variable in dotenv}


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """`settings` with dotted `changes`. One that a variable would override at the next start is refused."""
    for name, variable in overriding_variables().items():
        if name in changes:
            raise InputError(f"{name} is set by {variable}, which overrides {CONFIG_FILE}. Change it there.")
    changed = _validate(_overlay(settings.model_dump(), changes))
    _register_secrets(changed)
    return changed


def save_settings(directory: Path, changes: Mapping[str, Any]) -> None:
    """Write dotted `changes` to `config.yaml`, if the result is valid. `None` removes a setting."""
    config = _overlay(_read_config(directory), changes)
    _validate(config)
    with replacing(directory / CONFIG_FILE) as file:
        yaml.safe_dump(config, file, allow_unicode=True, sort_keys=False)


def export_dotenv() -> None:
    """Put `.env` into the environment, where other providers and users' tools look for their keys."""
    for name, value in _read_dotenv().items():
        # The file is shared with other programs, so only a near miss of one of our names is suspect.
        if name not in ENVIRONMENT and (close := get_close_matches(name.upper(), ENVIRONMENT, n=1, cutoff=0.85)):
            logger.warning(".env: there is no setting %s. Did you mean %s?", name, close[0])
        if not _is_set(name):
            try:
                os.environ[name] = value
            except ValueError:  # such as an accent in an ASCII locale
                logger.warning(".env: %s cannot be put in the environment, so tools will not see it.", name)


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _read_dotenv() -> dict[str, str]:
    path = Path(".env")
    if not path.is_file():
        return {}
    values = dotenv_values(stream=io.StringIO(read_text(path)))
    return {name: value.strip() for name, value in values.items() if value and value.strip()}


def _read_config(directory: Path) -> dict[str, Any]:
    path = directory / CONFIG_FILE
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises in a folder that cannot be entered)
        return {}
    try:
        config = yaml.load(read_text(path), _ConfigLoader) or {}
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a key.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = " Indent with spaces, and put quotes around a value that begins with * or holds a colon."
        raise InputError(f"{path}{line}: {error.problem}.{advice if isinstance(error, ScannerError) else ''}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold lines of the form `name: value`.")
    return config


def _overlay(config: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for dotted, value in changes.items():
        *groups, name = dotted.split(".")
        section = config
        for group in groups:
            section[group] = section.get(group) or {}
            section = section[group]
            if not isinstance(section, dict):
                raise InputError(f"Bad setting {group}: it must be a group of settings.")
        if value is None:
            section.pop(name, None)
        else:
            section[name] = value
    return config


def _validate(config: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or f"in {CONFIG_FILE}"
        raise InputError(f"Bad setting {where}: {problem['msg'].removeprefix('Value error, ')}") from None


def _register_secrets(section: BaseModel) -> None:
    for _, setting in section:
        for value in setting if isinstance(setting, tuple) else [setting]:
            if isinstance(value, SecretStr):
                keep_secret(value.get_secret_value())
            elif isinstance(value, str):
                keep_secret(value, name="ADDRESS")  # which may hold a password
            elif isinstance(value, BaseModel):
                _register_secrets(value)
