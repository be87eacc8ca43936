"""The flags that commands share, so that each has one name and one meaning."""

from dataclasses import fields
from typing import Annotated, Any

from cyclopts import Group, Parameter

from bouton.files.options import ReadOptions

MAIN = Group("Main options", sort_key=0)
GENERAL = Group("General", sort_key=1)

Data = Annotated[str, Parameter(allow_leading_hyphen=True)]
Output = Annotated[str | None, Parameter(alias="-o", group=GENERAL, allow_leading_hyphen=True)]
Seed = Annotated[
    int, Parameter(group=GENERAL, help="The same seed gives the same result. The default is 0.")
]
Threads = Annotated[
    int | None, Parameter(group=GENERAL, help="How many to use. By default, one for each core.")
]
Cluster = Annotated[
    str | None,
    Parameter(group=GENERAL, help="Train on the Dask cluster whose scheduler has this address."),
]
Json = Annotated[bool, Parameter(group=GENERAL, negative=(), help="Print the result as JSON.")]
Quiet = Annotated[
    bool, Parameter(group=GENERAL, negative=(), help="Show no progress and no notices.")
]
Report = Annotated[
    str | None,
    Parameter(group=GENERAL, help="Also write the result, with pictures, to this HTML file."),
]
Labels = Annotated[
    str | None,
    Parameter(group=MAIN, help="For IDX images, their labels' file, if it is not found by name."),
]
Reading = Annotated[ReadOptions, Parameter(name="*", group=Group("Reading the table", sort_key=9))]
AS_WRITTEN = ReadOptions()


def keywords(*records: Any) -> dict[str, Any]:
    """Records of options, as the keywords that the Python functions take."""
    return {
        field.name: getattr(record, field.name) for record in records for field in fields(record)
    }
