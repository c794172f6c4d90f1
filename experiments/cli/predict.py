import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from ...core.errors import InputError
from . import saving, shell

Reading = Parameter(group=shell.GROUPS["Data"])


def predict(
    run: saving.SavedRun,
    data: shell.Source,
    /,
    *,
    backend: Annotated[str, Parameter(group=shell.GROUPS["Run"])] = "reference",
    sheet: Annotated[str | None, Reading] = None,
    header: Annotated[Literal["auto", "yes", "no"] | None, Reading] = None,
    delimiter: Annotated[str | None, Reading] = None,
    decimal: Annotated[Literal["auto", "point", "comma"] | None, Reading] = None,
    encoding: Annotated[str | None, Reading] = None,
    json: shell.Json = False,
) -> int:
    """Classes and probabilities for new rows, as CSV: one row for each row of DATA.

    Columns are matched by name. A missing number counts as the training rows' median, and a
    missing or unseen level as their commonest level.

    Args:
        backend: Whose weights to use.
        sheet: The sheet of a workbook.
        header: Whether the file's first row names the columns.
        delimiter: The character between cells, or tab or space. By default, detected.
        decimal: The decimal mark. By default, the one given in training, or else detected.
        encoding: The code page of text that is not Unicode. By default, the one given in training.
    """
    from ...core.serial import dumps
    from ..report.saved import load
    from ..results import Comparison

    if not isinstance(result := load(run), Comparison):
        raise InputError(f"{run} holds no single model: predict needs a run of compare or fit.")
    reading = {"sheet": sheet, "header": header, "delimiter": delimiter, "decimal": decimal}
    reading["encoding"] = encoding
    given = {name: value for name, value in reading.items() if value is not None}
    prediction = result.predict(data, backend, **given)
    for line in prediction.notes:
        shell.note(line)
    # As bytes: a console's encoding must not turn a label into question marks.
    text = dumps(prediction.to_json()) + "\n" if json else prediction.to_csv()
    sys.stdout.buffer.write(text.encode())
    return 0
