"""The layout of the commands' help."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import click


class JobOption(click.Option):
    """This is an option that is listed under the heading of its job."""

    def __init__(self, *args: Any, job: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.job = job


class Command(click.Command):
    def __init__(self, *args: Any, examples: Sequence[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples

    def get_short_help_str(self, limit: int = 45) -> str:
        """Returns the whole first sentence, which click would cut to one line."""
        return " ".join((self.help or "").partition("\n\n")[0].split())

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in self.examples:
                formatter.write(f"  {example}\n")

        by_job = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                by_job[getattr(parameter, "job", "")].append(record)
        general = by_job.pop("", [])
        for job, records in [*by_job.items(), ("General" if by_job else "Options", general)]:
            with formatter.section(job):
                formatter.write_dl(records)
