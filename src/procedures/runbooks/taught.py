"""Whether the store would run the program that a runbook's folder holds."""

import logging

from ...errors import InputError, naming
from ...system.decoding import read_text
from ..source.edits import is_same_code, renamed
from ..source.program import Program, read_source
from ..store.library import Library
from ..store.procedure import Procedure
from .corrections import procedure_for
from .folder import Runbook
from .skill import SOURCE

logger = logging.getLogger(__name__)


def program_of(runbook: Runbook) -> Program | None:
    if not (runbook.folder and (path := runbook.folder / SOURCE).exists()):
        return None
    text = read_text(path)
    with naming(str(path)):
        return read_source(text)


def why_untaught(library: Library, runbook: Runbook, program: Program | None, stored: Procedure | None) -> str | None:
    if not program or (stored and _was_taught(library, stored, program)):
        return None
    return f"{runbook.folder} has not been taught as it is now. Run `pengenuity teach {runbook.folder}`."


def require_taught(library: Library, runbook: Runbook) -> None:
    """Other code must not run in the name of the folder's. With none stored, a model does it, as for any runbook."""
    stored = procedure_for(library, runbook.text)
    if untaught := why_untaught(library, runbook, program_of(runbook), stored):
        if stored:
            raise InputError(untaught)
        logger.warning("%s Until then, its %s is not used.", untaught, SOURCE)


def _was_taught(library: Library, procedure: Procedure, program: Program) -> bool:
    """The store may be ahead of the folder, as after a correction. It may not hold what another `teach` put there."""
    if is_same_code(procedure.source, program.source):
        return True
    for version in reversed(library.versions(procedure.id)):
        if is_same_code(renamed(version.source, program.name), program.source):
            return True
        if version.reason.startswith("taught from"):
            break
    return False
