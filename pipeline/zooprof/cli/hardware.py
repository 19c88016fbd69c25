"""`zooprof hardware list` and `zooprof hardware show`."""

from typing import Annotated

import typer

app = typer.Typer(help="List and show hardware profiles.", no_args_is_help=True)


@app.command("list")
def list_profiles() -> None:
    """List the built-in profiles, each with its error on models that it was not fitted to."""
    from zooprof.hardware import load_profiles
    from zooprof.reports.text import Figure, table

    rows = [
        (
            profile.name,
            profile.board or None,
            Figure(f"{profile.clock_mhz:g}") if profile.clock_mhz else None,
            profile.kernels or None,
            profile.evidence.summary(),
        )
        for profile in load_profiles()
    ]
    print(table(["name", "board", "MHz", "kernels", "left-out error"], rows, null="-"))


@app.command()
def show(name: Annotated[str, typer.Argument(help="A built-in profile, or a TOML file to check.")]) -> None:
    """Print a profile as TOML, ready to save and edit."""
    from zooprof.hardware import load_profiles, profile_text

    [profile] = load_profiles([name])
    print(f"# Left-out error: {profile.evidence.summary()}")
    # TOML's own escapes keep a file's text from acting on the terminal, and still load.
    text = profile_text(profile).rstrip()
    print("".join(char if char.isprintable() or char == "\n" else f"\\U{ord(char):08x}" for char in text))
