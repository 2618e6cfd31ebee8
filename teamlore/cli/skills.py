"""The skill commands."""

import click

COMMANDS: list[click.Command] = []
