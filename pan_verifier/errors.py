"""The one kind of error that users are meant to read."""

import importlib


class VerifierError(Exception):
    """Something the user can mend. The message names the cause and, where known, the remedy."""


def require(extra: str, *modules: str) -> None:
    """Fail with the install command unless the extra's modules import."""
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise VerifierError(
                f"this needs {module}; in the project's folder, run: pip install '.[{extra}]'"
            ) from error
        except OSError as error:
            raise VerifierError(
                f"{module} cannot start ({error}); on Debian or Ubuntu, run: apt install libgomp1"
            ) from error
