"""The `fairshelf keys` command."""


def keys() -> None:
    """Show the keys, generating any that are unset."""
    from fairshelf.cli.common import load_settings
    from fairshelf.common.keys import VARIABLES, Keys

    for access, value in Keys(load_settings()).values.items():
        if value:
            print(f"{VARIABLES[access]}={value}")
