"""The wiki commands."""

import click

COMMANDS: list[click.Command] = []
