"""Options that are given more than once."""

from copy import copy
from typing import Any

from typer.core import TyperCommand, TyperOption


class CarefulCommand(TyperCommand):
    """Refuses two values for an option that takes one, where the parser would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        collecting = copy(self)
        collecting.params = list(map(copy, self.params))
        single = [option for option in collecting.params if isinstance(option, TyperOption) and not option.multiple]
        for option in single:
            option.multiple = True
        given = collecting.make_parser(ctx).parse_args(list(args))[0]
        for option in single:
            if len(values := dict.fromkeys(given.get(str(option.name), ()))) > 1:
                names = "/".join(option.opts + option.secondary_opts)
                ctx.fail(f"{names} takes one value, but was given {' and '.join(map(repr, values))}; keep one")
        return super().parse_args(ctx, args)


def listed_columns(values: list[str] | None) -> list[str] | None:
    """`--features a,b --features c` names three."""
    return [column.strip() for value in values for column in value.split(",")] if values else None
