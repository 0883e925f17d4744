"""`textmill audit`."""

from itertools import islice
from typing import Annotated

import typer

_SHOWN = 5


def audit(run: Annotated[str, typer.Argument(metavar="RUN", help="A run of params.yaml, trained or not.")]) -> None:
    """Rank the rows whose label is likeliest wrong, and show whether more rows would help."""
    from textmill.evaluation.findings import shortened
    from textmill.evaluation.overlap import counted
    from textmill.evaluation.spreadsheet import read_csv
    from textmill.pipeline.audit import CURVE_PICTURE, SUSPECTS, run_audit
    from textmill.sources.summary import quoted
    from textmill.workspace.layout import results_dir

    (suspects, curve), folder = run_audit(run), results_dir(run)
    if suspects is None:
        print("\nA translator has no labels to rank, so this audit is only the learning curve.")
    elif disputed := suspects.disputed():
        print(f"\nThe models would label {counted(disputed, 'row')} otherwise. The likeliest wrong labels are these:")
        rows = (row for row in read_csv(folder / SUSPECTS) if row[1] != row[2])
        for text, expected, predicted, score, line, *_ in islice(rows, _SHOWN):
            given, likelier = (quoted(labels) if labels else "none" for labels in (expected, predicted))
            print(f"  line {line}: {shortened(text, 90)!r}")
            print(f"    is labelled {given}, but looks like {likelier} ({float(score):.0%})")
    else:
        print("\nThe models agree with every label.")
    if suspects:
        print(f"Every train and validation row is ranked in {folder / SUSPECTS}.")
    print(f"\n  {'rows':>9}  {curve.title:>10}  95% interval")
    for point in curve.points:
        print(f"  {point.rows:9,}  {point.score:10.1f}  {point.interval[0]:.1f} to {point.interval[1]:.1f}")
    print(f"{curve.verdict} See {folder / CURVE_PICTURE}.")
